# Makes a manual page from what `evprof --describe` and `evprof NAME --describe` print.
# Set `version`, `date`, and `name` to a command. With no name, it fills in the template that follows the
# description: evprof.1.in.

function swap(text, from, to,    done, at) {
	while ((at = index(text, from))) {
		done = done substr(text, 1, at - 1) to
		text = substr(text, at + length(from))
	}
	return done text
}

# Hyphens and quotes stay the ASCII ones, so that what is copied from the page can be run.
function roff(text) {
	text = swap(swap(text, "\\", "\\e"), "-", "\\-")
	text = swap(swap(text, "'", "\\(aq"), "`", "\\(ga")
	text = swap(swap(text, "~", "\\(ti"), "^", "\\(ha")
	return (text ~ /^\./ ? "\\&" : "") text
}

function bold(text) { return "\\fB" roff(text) "\\fR" }
function italic(text) { return "\\fI" roff(text) "\\fR" }

function section(title) {
	if (title == current)
		return 0
	if (!current)
		print ".TH EVPROF-" toupper(name) " 1 " date " \"evprof " version "\" \"evprof manual\"\n" \
			".SH NAME\nevprof\\-" name " \\- " roff(summary[name])
	print ".SH " (current = title)
	return 1
}

function spelling(letter, long, value,    text) {
	if (letter != "-")
		text = bold(letter) (long != "-" ? ", " : "")
	if (long != "-")
		text = text bold(long)
	if (value ~ /^\[/)
		return text "[" (long != "-" ? "=" : "") italic(substr(value, 2, length(value) - 2)) "]"
	return text (value != "-" ? " " italic(value) : "")
}

BEGIN { FS = "\t" }

$1 == "command" {
	summary[$2] = $3
	commands = commands (commands ? "\n" : "") ".TP\n.BR evprof\\-" $2 " (1)\n" roff($3)
	next
}
!name { print ($0 == "@COMMANDS@" ? commands : swap(swap($0, "@VERSION@", version), "@DATE@", date)); next }

$1 == "usage" { if (!section("SYNOPSIS")) print ".br"; print bold("evprof " name) " " roff($2) }
$1 == "text" { if (!section("DESCRIPTION")) print ".PP"; print roff($2) }
$1 == "group" { section("OPTIONS"); if ($2 != "Options") print ".SS " roff($2) }
$1 == "option" {
	section("OPTIONS")
	if ($3 == "--help")
		print ".SS Help"
	print ".TP\n" spelling($2, $3, $4) "\n" roff($5)
}
$1 == "example" { if (section("EXAMPLES")) print ".nf"; print roff($2) }

END { if (name) print ".fi\n.SH SEE ALSO\n.BR evprof (1),\nfor exit statuses and the environment." }
