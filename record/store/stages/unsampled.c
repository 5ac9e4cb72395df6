#include "record/store/stages/stages.h"

#define KNOWN_FIELDS                                                                    \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

struct naming {
	struct ep_stage stage;
	struct ep_catalog *catalog;
	uint32_t stack; /* 0 while the catalog lacks it. */
};

static uint32_t add_stack(struct ep_catalog *catalog)
{
	uint32_t object =
		ep_catalog_add_object(catalog, &(struct ep_dso_info){ .path = EP_UNSAMPLED_LABEL,
								      .name = EP_UNSAMPLED_LABEL });
	uint32_t name = ep_pool_add_string(&catalog->strings, EP_UNSAMPLED_LABEL);
	ep_vec_push(&catalog->frames,
		    { .function = ep_catalog_add_function(catalog, object, name, 0, 0) });
	return ep_catalog_add_node(catalog, EP_STACK_ABSENT, (uint32_t)catalog->frames.count - 1);
}

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct naming *naming = (struct naming *)stage;
	struct ep_sample *sample = message->sample;
	if (message->kind == EP_STAGE_RESTART_TABLES || message->kind == EP_STAGE_BEGIN_FILE)
		naming->stack = 0;
	if (message->kind == EP_STAGE_SAMPLE && ep_sample_is_unsampled(sample)) {
		sample->stack = naming->stack = naming->stack ?: add_stack(naming->catalog);
		sample->fields &= KNOWN_FIELDS;
		sample->misc = PERF_RECORD_MISC_USER;
		sample->ip = 0;
	}
	ep_stage_pass(stage, message);
}

struct ep_stage *ep_unsampled_stage_new(const struct ep_store_context *context,
					struct ep_catalog *catalog)
{
	struct naming *naming = ep_new(struct naming);
	*naming = (struct naming){ { take, NULL, context }, catalog };
	return &naming->stage;
}
