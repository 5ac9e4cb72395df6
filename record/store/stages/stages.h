/* The stages, in their order. Each borrows its arguments, and is NULL if the recording has no use
 * for it. */
#pragma once
#include "record/store/stages/stage.h"

/* Corrects the times of the kernel's records of losses, and marks a batch that has one. */
struct ep_stage *ep_loss_stage_new(const struct ep_store_context *context);
/* Moves the kernel to a fixed address in every record, so that the file does not tell its own. */
struct ep_stage *ep_kaslr_stage_new(const struct ep_store_context *context);
/* Turns batches into records in time order. */
struct ep_stage *ep_order_stage_new(const struct ep_store_context *context);
/* A lost record may have been a mapping, and samples in it would get the names of the code that was
 * there before. So after a loss, each process's mappings are compared with /proc. */
struct ep_stage *ep_recheck_stage_new(const struct ep_store_context *context,
				      struct ep_resolver *resolver);
/* Pairs a switch away that was no preemption with the thread's next switch in, or with its waking.
 * It also makes the records of how long each thread ran and was runnable. */
struct ep_stage *ep_off_cpu_stage_new(const struct ep_store_context *context);
/* Turns sample records and intervals into samples with stacks, and keeps the tables in bounds. */
struct ep_stage *ep_resolve_stage_new(const struct ep_store_context *context,
				      struct ep_resolver *resolver);
/* Finds the programs whose heaps are not seen, and says why and what to use instead. */
struct ep_stage *ep_unseen_heap_stage_new(const struct ep_store_context *context);
/* Pairs each free with its sampled block, and gives blocks numbers in place of their addresses. It
 * comes after resolving, as each rotated file begins with the live blocks and their stacks. */
struct ep_stage *ep_heap_stage_new(const struct ep_store_context *context,
				   struct ep_catalog *catalog);
/* In place of resolving, for raw files: begins each file with the processes and mappings that
 * exist. */
struct ep_stage *ep_process_stage_new(const struct ep_store_context *context);
/* Compares the time that a run's samples stand for with the CPU time that its command used, and
 * adds a sample for what is missing. */
struct ep_stage *ep_coverage_stage_new(const struct ep_store_context *context,
				       struct ep_catalog *catalog);
/* Gives the samples of time that was not sampled their stack. */
struct ep_stage *ep_unsampled_stage_new(const struct ep_store_context *context,
					struct ep_catalog *catalog);
/* Follows which processes hold a language runtime, and removes the files that --runtime made them
 * write. At the end, *missed is the runtimes that took much of the time and got no names. */
struct ep_stage *ep_runtime_stage_new(const struct ep_store_context *context,
				      const struct ep_catalog *catalog, ep_runtime_set *missed);
/* Attaches the code and the source that the options ask for. */
struct ep_stage *ep_embed_stage_new(const struct ep_store_context *context,
				    struct ep_catalog *catalog, struct ep_resolver *resolver);
/* The last: writes the files. After a failure, which fills *err, it writes nothing more. */
struct ep_stage *ep_write_stage_new(const struct ep_store_context *context, struct ep_files *files,
				    struct ep_error *err);
