/* Random samples that fit an attr, for property tests. */
#pragma once
#include "lib/base/arena.h"
#include "lib/event/sample.h"

/* Any layout that the kernel would accept. */
void ep_test_random_layout(struct perf_event_attr *attr, uint64_t *seed);
/* Fills every field that the evsel records. The arrays go in the arena. */
struct ep_sample ep_test_random_sample(const struct ep_evsel *evsel, struct ep_arena *arena,
				       uint64_t *seed);
/* Fails the test unless all that the kernel recorded is equal. */
void ep_test_assert_same_fields(const struct ep_sample *a, const struct ep_sample *b);
