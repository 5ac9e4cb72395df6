/* Unit tests. A file named NAME_test.c is the libcheck suite NAME; each EP_TEST adds itself. */
#pragma once
#include <check.h>

#include "lib/base/error.h"

struct ep_test {
	const char *file;
	const TTest *const *test;
};

#define EP_TEST(name)                                                                            \
	static const TTest *name;                                                                \
	static const struct ep_test name##_entry = { __FILE__, &(name) };                        \
	__attribute__((used,                                                                     \
		       section("ep_tests"))) static const struct ep_test *const name##_pointer = \
		&name##_entry;                                                                   \
	START_TEST(name)

/* The call must return 0 or more; otherwise the test fails with err's cause. */
#define ep_assert_ok(call, err) ck_assert_msg((call) >= 0, "%s: %s", #call, (err).cause)
#define ep_assert_contains(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" is not in \"%s\"", part, text)

/* Seeded, so that a failure can be repeated. Any seed will do. */
uint64_t ep_test_random(uint64_t *state);

/* A path in a directory of this test's own, which is removed afterwards. It lasts for the test. */
const char *ep_test_path(const char *name);
/* Creates that file, and the directories above it. Returns its path. */
const char *ep_test_write(const char *name, const void *bytes, size_t size);
