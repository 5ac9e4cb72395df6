#include "lib/base/text.h"

#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "tests/support/unit.h"

EP_TEST(any_bytes_become_one_printable_line)
{
	static const char *const cases[][2] = {
		{ "std::vector<int>", "std::vector<int>" },
		{ "gr\xc3\xbcn \xe6\x97\xa5", "gr\xc3\xbcn \xe6\x97\xa5" },
		{ "a\n\033[2J\x7f", "a\\x0a\\x1b[2J\\x7f" },
		{ "\xff \xc3", "\\xff \\xc3" },
		{ "\xc2\x9b", "\\xc2\\x9b" },	       /* A one-character escape sequence. */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* A surrogate. */
		{ "\xf5\x80\x80\x80", "\\xf5\\x80\\x80\\x80" }, /* Past Unicode. */
		{ "\xe2\x80\xae\xe2\x80\xac",
		  "\\xe2\\x80\\xae\\xe2\\x80\\xac" }, /* Right to left. */
		{ "\xe2\x81\xa7\xe2\x81\xa9", "\\xe2\\x81\\xa7\\xe2\\x81\\xa9" }, /* Isolated. */
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		EP_AUTO_FREE char *safe = ep_text_safe(cases[i][0]);
		ck_assert_str_eq(safe, cases[i][1]);
	}
}

EP_TEST(text_is_fitted_and_wrapped_by_columns)
{
	EP_AUTO_BUFFER ep_buffer out = { 0 };
	ck_assert_uint_eq(ep_text_fit(&out, "\u65e5\u672c\u8a9e", 4), 3);
	ck_assert_uint_eq(ep_text_fit(&out, "four", 4), 4);
	ck_assert_str_eq(ep_buffer_string(&out), "\u65e5\u2026four");
	out.count = 0;
	ep_text_wrap(&out, "one two three overlongword", 2, 9);
	ck_assert_str_eq(ep_buffer_string(&out), "one two\n  three\n  overlon\n  gword\n");
}

EP_TEST(numbers_are_read_as_people_type_them)
{
	struct ep_error err;
	uint64_t value;
	ep_assert_ok(ep_parse_u64(" 010\r\n", &value, &err), err);
	ck_assert_uint_eq(value, 10);
	ep_assert_ok(ep_parse_size("1.5 mib", &value, &err), err);
	ck_assert_uint_eq(value, 1536 * EP_KIB);
	ep_assert_ok(ep_parse_duration("250", EP_NS_PER_MS, &value, &err), err);
	ck_assert_uint_eq(value, 250 * EP_NS_PER_MS);
	static const char *const wrong[] = {
		"", "-1", "1x", "nan", "inf", "99999999999999999999999"
	};
	for (size_t i = 0; i < EP_ARRAY_LEN(wrong); i++) {
		ck_assert_int_eq(ep_parse_u64(wrong[i], &value, &err), -1);
		ck_assert_int_eq(ep_parse_size(wrong[i], &value, &err), -1);
	}
}

EP_TEST(a_share_is_never_rounded_to_all_or_nothing)
{
	static const struct {
		uint64_t part;
		const char *shown;
	} cases[] = { { 0, "0%" },
		      { 1, "<0.1%" },
		      { 50000, "50.0%" },
		      { 99999, ">99.9%" },
		      { 100000, "100%" } };
	for (size_t i = 0; i < EP_ARRAY_LEN(cases); i++) {
		struct ep_shown shown = ep_show_share(cases[i].part, 100000);
		ck_assert_str_eq(shown.text, cases[i].shown);
	}
}
