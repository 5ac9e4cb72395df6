#include "lib/base/secrets.h"

#include "lib/base/shell.h"
#include "lib/base/text.h"
#include "tests/support/unit.h"

/* Words are joined by |. */
static void assert_masked(const char *given, const char *expected)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec words = { 0 };
	ep_text_split(&words, given, '|');
	ep_mask_words(&words);
	EP_AUTO_BUFFER ep_buffer joined = { 0 };
	ep_vec_for(word, &words)
		ep_buffer_printf(&joined, "%s%s", joined.count ? "|" : "", *word);
	ck_assert_str_eq(ep_buffer_string(&joined), expected);
}

EP_TEST(secrets_are_masked_however_they_are_passed)
{
	static const char *const cases[][2] = {
		{ "app|--password=two words|in", "app|--password=***|in" },
		{ "app|-c|--token=a b", "app|-c|--token=***" },
		{ "app|--api-key|-abc|in", "app|--api-key|***|in" },
		{ "env|AWS_SECRET_ACCESS_KEY=a/b|PGPASSWORD=c",
		  "env|AWS_SECRET_ACCESS_KEY=***|PGPASSWORD=***" },
		{ "java|-Ddb.authToken=a|-Dpassword=b", "java|-Ddb.authToken=***|-Dpassword=***" },
		{ "docker|--env=GITHUBTOKEN=a", "docker|--env=GITHUBTOKEN=***" },
		{ "psql|postgres://me:p@ss/w@db:5432/x", "psql|postgres://me:***@db:5432/x" },
		{ "redis://:123@host", "redis://:***@host" },
		{ "https://0123456789abcdefghij@host/r", "https://***@host/r" },
		{ "https://host/?a=1&access_token=t&b=2",
		  "https://host/?a=1&access_token=***&b=2" },
		{ "curl|-H|Authorization: Bearer t", "curl|-H|Authorization: ***" },
		{ "{\"password\": \"a \\\" b\", \"n\": 1}", "{\"password\": ***, \"n\": 1}" },
		{ "sh|-ec|TOKEN='a b' app --pass c\\ d in", "sh|-ec|TOKEN=*** app --pass *** in" },
		{ "sh|-c|curl -H 'Cookie: a b' url", "sh|-c|curl -H 'Cookie: ***' url" },
		{ "sh|-c|app '--token=a b' in", "sh|-c|app '--token=***' in" },
		{ "sh|-c|app \"--token\" \"a\" in", "sh|-c|app \"--token\" *** in" },
		{ "https://t@host/", "https://***@host/" },
		{ "https://t:@host/", "https://***:@host/" },
		{ "curl|-u|me:a b|--proxy-user=me:a b|-ume:a|-u|t:",
		  "curl|-u|me:***|--proxy-user=me:***|-ume:***|-u|***:" },
		{ "sh|-c|curl -u me:a --user 'me:a b' url",
		  "sh|-c|curl -u me:*** --user 'me:***' url" },
		{ "sqlite3|PRAGMA key = 'a b'", "sqlite3|PRAGMA key = ***" },
		{ "psql|ALTER ROLE me PASSWORD 'a' LOGIN",
		  "psql|ALTER ROLE me PASSWORD *** LOGIN" },
		{ "{'token' => 'a', \"pw\" : \"b\"}", "{'token' => ***, \"pw\" : ***}" },
		{ "sh|-c|app --password \\\n  a in", "sh|-c|app --password \\\n  *** in" },
		{ "sh|-c|app -d '{\"token\":\"a\",\"n\":1}' in",
		  "sh|-c|app -d '{\"token\":***,\"n\":1}' in" },
		{ "app|--password=$unsetName", "app|--password=***" },
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++)
		assert_masked(cases[i][0], cases[i][1]);
}

/* As the script of sh -c, in single or in double quotes. */
static char *wrapped(const char *line, bool is_single)
{
	ep_buffer out = { 0 };
	ep_buffer_text(&out, is_single ? "sh -c '" : "sh -c \"");
	for (const char *c = line; *c; c++) {
		if (is_single ? *c == '\'' : *c == '"' || *c == '\\')
			ep_buffer_text(&out, is_single ? "'\\'" : "\\");
		ep_buffer_put(&out, c, 1);
	}
	ep_buffer_text(&out, is_single ? "'" : "\"");
	return ep_buffer_string(&out);
}

static void assert_hidden(const char *line, int layers)
{
	EP_AUTO_FREE char *masked = ep_mask_line(line);
	ck_assert_msg(!strchr(masked, 'Z') && strstr(masked, "app"), "%s gave %s", line, masked);
	for (int is_single = 0; layers && is_single < 2; is_single++) {
		EP_AUTO_FREE char *outer = wrapped(line, is_single);
		assert_hidden(outer, layers - 1);
	}
}

EP_TEST(no_layer_of_quotes_hides_a_secret)
{
	static const char *const lines[] = {
		"app --password=Z; app --token 'Z Z'",
		"app -H 'Authorization: Bearer Z' -d '{\"password\":\"Z\"}'",
		"app \"{\\\"token\\\": \\\"Z Z\\\"}\"",
		"app \"PRAGMA key = 'Z Z'\"",
		"app -u 'me:Z Z' -u me:Z https://Z@host/",
		"app --password \\\n Z --token\\\n Z",
		"TOKEN=\"Z Z\" A=app app",
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(lines); i++) {
		EP_AUTO_FREE char *line = ep_format("app; %s", lines[i]);
		assert_hidden(line, 4);
	}
}

EP_TEST(what_is_no_secret_stays)
{
	static const char *const cases[] = {
		"make|--keep-going|all|CC=gcc",
		"llm|--max-tokens|100|--tokenizer=bpe|--author|me|monkey=1",
		"psql|--no-password|db|--password-file|/run/p",
		"app|--token|--verbose|secret|key|password.txt",
		"curl|http://host:8080/a@b|ssh://git@host/r|https://host/a:b@c",
		"evprof|-e|signal:signal_generate|-e|uprobe:./app:auth::check",
		"docker|-u|1000:1000|--user=me|-u|http://host/|python|-u|a.py",
		"python|-c|if key == 1: print('a', \"b\")",
		"sh|-c|TOKEN=$PATH app --token \"${PATH}\"",
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++)
		assert_masked(cases[i], cases[i]);
}

EP_TEST(a_typed_line_is_split_as_it_is_expanded_but_keeps_its_variables)
{
	EP_CLEANUP(ep_string_vec_free) ep_string_vec typed = { 0 }, expanded = { 0 };
	const char *line = " A=1 app 'b c' \"d\\\"\\e\" f\\ g '' \"$PATH\"";
	struct ep_error err;
	ep_shell_split(&typed, line);
	ep_assert_ok(ep_shell_expand(&expanded, line, &err), err);
	ck_assert_uint_eq(typed.count, expanded.count);
	for (size_t i = 0; i + 1 < typed.count; i++)
		ck_assert_str_eq(typed.items[i], expanded.items[i]);
	ck_assert_str_eq(*ep_vec_last(&typed), "$PATH");
	ck_assert_str_eq(*ep_vec_last(&expanded), getenv("PATH"));
}
