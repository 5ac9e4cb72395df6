#include "tests/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text.h"

#define TIMEOUT_SECONDS 120
#define ROOT_VARIABLE "EVPROF_TEST_DIRECTORY"

extern const struct ep_test *const __start_ep_tests[], *const __stop_ep_tests[];

uint64_t ep_test_random(uint64_t *state)
{
	*state += 0xa0761d6478bd642fu;
	__uint128_t product = (__uint128_t)*state * (*state ^ 0xe7037ed1a0b428dbu);
	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

const char *ep_test_path(const char *name)
{
	static ep_string_vec kept;
	char *path = ep_format("%s/%d/%s", getenv(ROOT_VARIABLE), getpid(), name);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	return *ep_vec_push(&kept, path);
}

const char *ep_test_write(const char *name, const void *bytes, size_t size)
{
	const char *path = ep_test_path(name);
	FILE *file = fopen(path, "w");
	ck_assert_ptr_nonnull(file);
	ck_assert_uint_eq(size ? fwrite(bytes, 1, size, file) : 0, size);
	ck_assert_int_eq(fclose(file), 0);
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int main(void)
{
	static ep_string_vec names; /* libcheck borrows them. */
	ep_text_init();
	char root[] = P_tmpdir "/evprof-unit-XXXXXX";
	if (!mkdtemp(root) || setenv(ROOT_VARIABLE, root, 1) < 0) {
		perror(root);
		return 1;
	}

	SRunner *runner = srunner_create(NULL);
	TCase *tests = NULL;
	const char *file = "";
	for (const struct ep_test *const *entry = __start_ep_tests; entry < __stop_ep_tests;
	     entry++) {
		if (strcmp(file, (*entry)->file) != 0) {
			file = (*entry)->file;
			const char *base = ep_basename(file);
			char *name = *ep_vec_push(
				&names, ep_strndup(base, strlen(base) - strlen("_test.c")));
			Suite *suite = suite_create(name);
			tests = tcase_create(name);
			tcase_set_tags(tests, name); /* For CK_EXCLUDE_TAGS. */
			tcase_set_timeout(tests, TIMEOUT_SECONDS);
			suite_add_tcase(suite, tests);
			srunner_add_suite(runner, suite);
		}
		tcase_add_test(tests, *(*entry)->test);
	}
	srunner_run_all(runner, CK_ENV);
	bool passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);
	srunner_free(runner);
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return !passed;
}
