#include "lib/resolve/machine.h"
#include "record/store/stages/stages.h"

struct processes {
	struct ep_stage stage;
	struct ep_machine machine;
};

static void take(struct ep_stage *stage, struct ep_stage_message *message)
{
	struct ep_machine *machine = &((struct processes *)stage)->machine;
	if (message->kind == EP_STAGE_RECORD)
		ep_machine_apply(machine, &message->record);
	ep_stage_pass(stage, message);
	if (message->kind != EP_STAGE_BEGIN_FILE)
		return;
	EP_AUTO_BUFFER ep_buffer records = { 0 };
	ep_machine_describe(machine, &records);
	ep_stage_pass_records(stage, &records);
}

static void destroy(struct ep_stage *stage)
{
	ep_machine_free(&((struct processes *)stage)->machine);
}

struct ep_stage *ep_process_stage_new(const struct ep_store_context *context)
{
	struct processes *processes = ep_new(struct processes);
	processes->stage = (struct ep_stage){ take, destroy, context };
	processes->machine.evlist = context->evlist;
	processes->machine.keeps_records = processes->machine.unmaps_ended = true;
	return &processes->stage;
}
