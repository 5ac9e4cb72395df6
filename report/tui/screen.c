#include "report/tui/screen.h"

#if EP_HAVE_NCURSES
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define ESCAPE_DELAY_MS 50

struct ep_screen {
	FILE *keyboard;
	SCREEN *terminal;
	bool color, selected;
	size_t x;
};

static const int fatal_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
				     SIGABRT, SIGSEGV, SIGBUS,	SIGFPE };

static void restore(void)
{
	if (!isendwin())
		endwin();
}

static void restore_and_die(int number)
{
	restore(); // NOLINT(bugprone-signal-handler): nothing runs after it.
	raise(number);
}

struct ep_screen *ep_screen_open(bool color, struct ep_error *err)
{
	/* Standard input may be the recording. */
	FILE *keyboard = fopen("/dev/tty", "re");
	if (!keyboard) {
		ep_fail(err, EP_ERR_SYSTEM, errno, "leave out --tui", "cannot open the terminal");
		return NULL;
	}
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND };
	for (size_t i = 0; i < EP_ARRAY_LEN(fatal_signals); i++)
		sigaction(fatal_signals[i], &action, NULL);
	unsetenv("COLUMNS"); /* They would fix the size for good. */
	unsetenv("LINES");
	SCREEN *terminal = newterm(NULL, stdout, keyboard);
	if (!terminal) {
		fclose(keyboard);
		ep_fail(err, EP_ERR_UNSUPPORTED, 0,
			"set TERM, for example to xterm, or leave out --tui",
			"this kind of terminal is unknown");
		return NULL;
	}
	atexit(restore);
	cbreak();
	noecho();
	keypad(stdscr, TRUE);
	curs_set(0);
	set_escdelay(ESCAPE_DELAY_MS);
	struct ep_screen *screen = ep_new(struct ep_screen);
	*screen = (struct ep_screen){ keyboard, terminal, color && has_colors() };
	if (screen->color) {
		start_color();
		use_default_colors();
		init_pair(EP_INK_HOT, COLOR_RED, -1);
		init_pair(EP_INK_WARM, COLOR_YELLOW, -1);
		init_pair(EP_INK_ACCENT, COLOR_CYAN, -1);
	}
	return screen;
}

void ep_screen_close(struct ep_screen *screen)
{
	restore();
	for (size_t i = 0; i < EP_ARRAY_LEN(fatal_signals); i++)
		signal(fatal_signals[i], SIG_DFL);
	fclose(screen->keyboard);
	free(screen);
}

size_t ep_screen_width(const struct ep_screen *screen)
{
	return (size_t)getmaxx(stdscr);
}

size_t ep_screen_height(const struct ep_screen *screen)
{
	return (size_t)getmaxy(stdscr);
}

void ep_screen_clear(struct ep_screen *screen)
{
	erase();
}

void ep_screen_line(struct ep_screen *screen, size_t y, bool selected)
{
	screen->selected = selected;
	screen->x = y < ep_screen_height(screen) ? 0 : ep_screen_width(screen);
	attrset(A_NORMAL);
	mvhline((int)y, 0, ' ' | (selected ? A_REVERSE : A_NORMAL), getmaxx(stdscr));
}

size_t ep_screen_room(const struct ep_screen *screen)
{
	return ep_screen_width(screen) - EP_MIN(screen->x, ep_screen_width(screen));
}

static attr_t attributes_of(const struct ep_screen *screen, enum ep_ink ink)
{
	attr_t weight = ink == EP_INK_BOLD ? A_BOLD : A_NORMAL;
	if (screen->selected)
		return A_REVERSE | weight;
	if (ink == EP_INK_DIM)
		return A_DIM;
	return screen->color && ink <= EP_INK_ACCENT ? COLOR_PAIR(ink) : weight;
}

void ep_screen_put(struct ep_screen *screen, enum ep_ink ink, const char *format, ...)
{
	EP_AUTO_FREE char *text = NULL;
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		ep_out_of_memory();
	va_end(arguments);
	EP_AUTO_BUFFER ep_buffer fitted = { 0 };
	screen->x += ep_text_fit(&fitted, text, ep_screen_room(screen));
	attrset(attributes_of(screen, ink));
	addstr(ep_buffer_string(&fitted));
}

static int key_of(wint_t code)
{
	static const int keys[][2] = {
		{ KEY_UP, EP_KEY_UP },	       { KEY_DOWN, EP_KEY_DOWN },
		{ KEY_LEFT, EP_KEY_LEFT },     { KEY_RIGHT, EP_KEY_RIGHT },
		{ KEY_PPAGE, EP_KEY_PAGE_UP }, { KEY_NPAGE, EP_KEY_PAGE_DOWN },
		{ KEY_HOME, EP_KEY_HOME },     { KEY_END, EP_KEY_END },
		{ KEY_BTAB, EP_KEY_BACK_TAB }, { KEY_ENTER, '\n' },
		{ KEY_BACKSPACE, '\b' },       { KEY_F(1), '?' },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(keys); i++)
		if ((wint_t)keys[i][0] == code)
			return keys[i][1];
	return EP_KEY_OTHER;
}

/* *typed is the character, if the key was one. */
static int read_key(wint_t *typed)
{
	wint_t code;
	errno = 0;
	int kind = get_wch(&code);
	*typed = kind == OK ? code : 0;
	if (kind == ERR)
		return errno == EINTR || errno == EILSEQ ? EP_KEY_OTHER : EP_KEY_GONE;
	if (kind == KEY_CODE_YES)
		return key_of(code);
	return code == 0x7f ? '\b' : code < 0x7f ? (int)code : EP_KEY_OTHER;
}

int ep_screen_key(struct ep_screen *screen)
{
	wint_t typed;
	return read_key(&typed);
}

int ep_screen_key_until(struct ep_screen *screen, uint64_t deadline_ns)
{
	uint64_t left_ms = (deadline_ns - EP_MIN(deadline_ns, ep_now_ns())) / EP_NS_PER_MS + 1;
	timeout((int)EP_MIN(left_ms, INT32_MAX));
	int key = ep_screen_key(screen);
	timeout(-1);
	struct pollfd keyboard = { fileno(screen->keyboard), POLLIN };
	bool is_gone = poll(&keyboard, 1, 0) > 0 && keyboard.revents & (POLLHUP | POLLERR);
	return key == EP_KEY_GONE && !is_gone ? EP_KEY_OTHER : key;
}

bool ep_screen_ask(struct ep_screen *screen, const char *question, ep_buffer *text)
{
	curs_set(1);
	int key = 0;
	while (key != '\n' && key != EP_KEY_ESCAPE && key != EP_KEY_GONE) {
		EP_AUTO_FREE char *safe = ep_text_safe(ep_buffer_string(text));
		ep_screen_line(screen, ep_screen_height(screen) - 1, false);
		ep_screen_put(screen, EP_INK_BOLD, "%s", question);
		ep_screen_put(screen, EP_INK_PLAIN, "%s", safe);
		wint_t typed;
		key = read_key(&typed);
		if (key == '\b')
			while (text->count && (text->items[--text->count] & 0xc0) == 0x80)
				continue;
		else if (typed >= ' ')
			ep_buffer_printf(text, "%lc", typed);
	}
	curs_set(0);
	return key == '\n';
}
#endif
