#include "record/store/output/files.h"

int ep_files_begin(struct ep_files *files, struct ep_error *err)
{
	if (files->options.switches && !files->header->series)
		files->header->series = files->header->started_wall_ns;
	files->lost.count = 0;
	ep_vec_resize(&files->lost, files->evlist->evsels.count);
	files->writer =
		ep_writer_open(&(struct ep_writer_options){ .fd = files->destination->fd,
							    .name = files->destination->path,
							    .level = files->options.level,
							    .header = files->header,
							    .evlist = files->evlist,
							    .catalog = files->catalog },
			       err);
	return files->writer ? 0 : -1;
}

void ep_files_add_losses(struct ep_files *files, const ep_u64_vec *lost)
{
	for (size_t i = 0; i < lost->count; i++)
		*ep_vec_at(&files->lost, i) += lost->items[i];
}

int ep_files_end_run(struct ep_files *files, struct ep_run run, struct ep_error *err)
{
	if (files->totals.files) /* They cover the whole run, and this file only its last part. */
		run.user_ns = run.system_ns = run.used_ns = run.sampled_ns = 0;
	return ep_writer_end_run(files->writer, &run, err);
}

static void add_to_totals(struct ep_files *files)
{
	struct ep_file_totals *totals = &files->totals;
	struct ep_writer_stats stats = ep_writer_stats(files->writer);
	totals->files++;
	totals->written.bytes += stats.bytes;
	totals->written.samples += stats.samples;
	for (size_t state = 0; state < EP_STACK_STATES; state++)
		totals->written.stacks[state] += stats.stacks[state];
	ep_vec_for(lost, &files->lost)
		totals->lost += *lost;
}

int ep_files_finish(struct ep_files *files, struct ep_error *err)
{
	struct ep_writer_ending ending = { .lost = files->lost.items };
	if (ep_writer_finish(files->writer, &ending, err) < 0)
		return -1;
	add_to_totals(files);
	ep_writer_free(files->writer);
	files->writer = NULL;
	if (ep_destination_restore(files->destination, files->notes, err) < 0 ||
	    ep_destination_close(files->destination, err) < 0)
		return -1;
	return files->options.switches ? ep_destination_retire(files->destination, err) : 0;
}

int ep_files_begin_next(struct ep_files *files, uint64_t time, struct ep_error *err)
{
	files->header->started_wall_ns += time - files->header->started_clock_ns;
	files->header->started_clock_ns = time;
	if (ep_destination_renew(files->destination, err) < 0 || ep_files_begin(files, err) < 0)
		return -1;
	return ep_destination_place(files->destination, err);
}

void ep_files_free(struct ep_files *files)
{
	ep_writer_free(files->writer);
	ep_vec_free(&files->lost);
}

static uint64_t room(uint64_t limit, uint64_t used)
{
	return limit ? limit - EP_MIN(used, limit) : UINT64_MAX;
}

static uint64_t bytes_in_file(const struct ep_files *files)
{
	return files->writer ? ep_writer_stats(files->writer).bytes : 0;
}

void ep_files_discount_start(struct ep_files *files)
{
	files->start_bytes = bytes_in_file(files);
}

uint64_t ep_files_room_to_switch(const struct ep_files *files)
{
	return room(files->options.switch_size,
		    bytes_in_file(files) - EP_MIN(files->start_bytes, bytes_in_file(files)));
}

uint64_t ep_files_room_to_stop(const struct ep_files *files)
{
	return room(files->options.max_size, files->totals.written.bytes + bytes_in_file(files));
}
