#include "report/cli/conversion.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/evp/copy.h"
#include "format/evp/merge.h"
#include "format/evp/writer.h"
#include "format/export/gzip.h"
#include "format/perfdata/export.h"
#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"

static int check_level(const struct ep_conversion *c, struct ep_error *err)
{
	unsigned highest = c->format->write == ep_evp_copy		? EP_EVP_MAX_LEVEL
			   : ep_export_is_gzipped(c->format, c->output) ? EP_GZIP_MAX_LEVEL
									: 0;
	if (c->level <= highest)
		return 0;
	if (!highest)
		return ep_fail(err, EP_ERR_USAGE, 0, "it applies to .evp, pprof and .gz files",
			       "this output is not compressed, so it takes no --compression-level");
	return ep_fail(err, EP_ERR_USAGE, 0, NULL, "this output's --compression-level is 1 to %u",
		       highest);
}

static int choose_output(struct ep_conversion *c, struct ep_error *err)
{
	if (!c->output && !c->format)
		return ep_fail(err, EP_ERR_USAGE, 0, "name a file with -o, as in -o run.evp",
			       "there is no output");
	if (!c->output)
		c->output = "-";
	if (!c->format && !(c->format = ep_export_format_of_path(c->output, err)))
		return -1;
	if (c->format->traits & (EP_EXPORT_RECORDING | EP_EXPORT_GZIP) &&
	    strcmp(c->output, "-") == 0 && isatty(STDOUT_FILENO))
		return ep_fail(err, EP_ERR_USAGE, 0, "name a file with -o, or redirect the output",
			       "%s is a binary format, and the output is a terminal",
			       c->format->name);
	if (c->weighing && !(c->format->traits & EP_EXPORT_WEIGHT))
		return ep_fail(err, EP_ERR_USAGE, 0, "leave it out",
			       "%s keeps each sample with its period, so it takes no --weight",
			       c->format->name);
	if (c->callchains && c->format->write != ep_export_perfdata)
		return ep_fail(err, EP_ERR_USAGE, 0, "leave it out",
			       "--callchains applies only to perf.data");
	return check_level(c, err);
}

/* Returns, by event, whether it was asked for; or NULL if none was. */
static bool *choose_events(const struct ep_conversion *c, const struct ep_evlist *evlist,
			   struct ep_error *err)
{
	bool *wanted = ep_alloc_zeroed(evlist->evsels.count, sizeof(*wanted));
	EP_AUTO_BUFFER ep_buffer names = { 0 };
	bool any = !evlist->evsels.count;
	ep_vec_for(evsel, &evlist->evsels) {
		any |= wanted[(*evsel)->index] = ep_filter_wants_event(&c->inputs.filter, *evsel);
		ep_buffer_printf(&names, "%s%s", names.count ? ", " : "it has ", (*evsel)->name);
	}
	if (any)
		return wanted;
	free(wanted);
	ep_error_set(err, EP_ERR_NOT_FOUND, 0, ep_buffer_string(&names),
		     "no event in %s matches --event", ep_input_name(c->inputs.paths.items[0]));
	return NULL;
}

static int write_format(const struct ep_conversion *c, struct ep_export job, struct ep_error *err)
{
	if (c->write)
		return c->write(c->write_context, &job, err);
	if (!ep_export_is_gzipped(c->format, c->output))
		return c->format->write(&job, err);
	job.out = ep_gzip_open(job.out, job.level);
	int status = c->format->write(&job, err);
	fclose(job.out);
	return status;
}

static bool keeps_everything(const struct ep_conversion *c, const struct ep_recording *from)
{
	return c->format->write == ep_evp_copy && strcmp(from->format, "evp") == 0 &&
	       !from->verbatim && from->state == EP_FILE_COMPLETE && !from->skipped_blocks &&
	       !ep_filter_is_set(&c->inputs.filter);
}

static int keep_original(const char *path, struct ep_notes *notes, struct ep_error *err)
{
	for (unsigned n = 0;; n++) {
		EP_AUTO_FREE char *kept =
			n ? ep_format("%s.orig.%u", path, n) : ep_format("%s.orig", path);
		if (link(path, kept) == 0) {
			ep_note(notes, "the original holds more, and is kept as %s", kept);
			return 0;
		}
		if (errno != EEXIST)
			return ep_fail(err, EP_ERR_SYSTEM, errno, "choose another output with -o",
				       "cannot keep the original as %s", kept);
	}
}

/* A recording that root rewrites stays its owner's. If it cannot, it stays private. */
static void inherit_access(const struct ep_output *out)
{
	struct stat old;
	if (stat(out->path, &old) == 0 && fchown(out->fd, old.st_uid, old.st_gid) == 0)
		fchmod(out->fd, old.st_mode & 0777);
}

static int write_output(struct ep_conversion *c, struct ep_export job, struct ep_error *err)
{
	job.out = c->out->stream;
	if (write_format(c, job, err) < 0 || ep_output_flush(c->out, err) < 0)
		return -1;
	if (c->out->replaces_input) {
		if (!(job.reader && keeps_everything(c, ep_reader_recording(job.reader))) &&
		    keep_original(c->output, job.notes, err) < 0)
			return -1;
		inherit_access(c->out);
	}
	return ep_output_commit(c->out, err);
}

static int check_kind(const struct ep_conversion *c, const struct ep_recording *recording,
		      const char *path, struct ep_error *err)
{
	if (recording->header.counts_only && !(c->format->traits & EP_EXPORT_COUNTS))
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0,
			       "convert it to .evp, or print it with 'evprof stat report'",
			       "%s holds counts, and the %s format takes only samples",
			       ep_input_name(path), c->format->name);
	return 0;
}

static int convert_recording(struct ep_conversion *c, const struct ep_recording *recording,
			     struct ep_export job, struct ep_error *err)
{
	EP_AUTO_FREE bool *events = choose_events(c, &recording->evlist, err);
	job.out_name = c->output;
	job.events = events;
	job.weighing = c->weighing;
	job.chose_objects = c->inputs.filter.dsos.count;
	job.callchains = c->callchains;
	job.level = (int)c->level;
	job.notes = &c->inputs.notes;
	return events ? write_output(c, job, err) : -1;
}

static int check_kinds(const struct ep_conversion *c, const struct ep_profile *profile,
		       struct ep_error *err)
{
	ep_vec_for(file, &profile->files)
		if (check_kind(c, file->recording, file->path, err) < 0)
			return -1;
	return 0;
}

/* The first that has an event which was asked for; else the first. */
static const struct ep_recording *first_with_event(const struct ep_profile *profile)
{
	ep_vec_for(file, &profile->files)
		ep_vec_for(event, &file->events)
			if (!profile->events.items[*event].filtered_out)
				return file->recording;
	return profile->files.items[0].recording;
}

static int convert_sums(struct ep_conversion *c, struct ep_error *err)
{
	EP_CLEANUP(ep_profile_free) struct ep_profile profile = { 0 };
	struct ep_profile_options options = { .lines = true, .span = true };
	if (ep_sort_parse(&options.sort, c->format->sort, err) < 0 ||
	    ep_profile_load(&profile, &c->inputs, &options, err) < 0 ||
	    check_kinds(c, &profile, err) < 0 ||
	    convert_recording(c, first_with_event(&profile), (struct ep_export){ &profile }, err) <
		    0)
		return -1;
	return ep_profile_conclude(&profile, &c->inputs);
}

static int convert_samples(struct ep_conversion *c, struct ep_error *err)
{
	const char *path = c->inputs.paths.items[0];
	EP_CLEANUP(ep_catalog_free) struct ep_catalog catalog;
	ep_catalog_init(&catalog);
	struct ep_reader_options options = { .records = true,
					     .keeps_heap_log = strcmp(c->format->name, "evp") == 0,
					     .lines = c->format->traits & EP_EXPORT_LINES };
	struct ep_reader *reader =
		ep_inputs_open(&c->inputs, c->inputs.recordings.items, &catalog, options, err);
	struct ep_export job = { .reader = reader, .catalog = &catalog };
	bool failed = !reader || check_kind(c, ep_reader_recording(reader), path, err) < 0 ||
		      convert_recording(c, ep_reader_recording(reader), job, err) < 0;
	ep_progress_end(&c->inputs.progress);
	return failed ? -1 : ep_inputs_conclude(&c->inputs);
}

/* Returns the exit status, or -1. */
static int merge(struct ep_conversion *c, struct ep_merged_file out, struct ep_error *err)
{
	int state = ep_evp_merge(&c->inputs, out, err);
	ep_progress_end(&c->inputs.progress);
	ep_notes_print(&c->inputs.notes);
	return state < 0 ? -1 : state == EP_FILE_COMPLETE ? EP_EXIT_OK : EP_EXIT_RECOVERED;
}

static int merge_to_output(struct ep_conversion *c, struct ep_error *err)
{
	int status = merge(c, (struct ep_merged_file){ c->out->fd, c->output, (int)c->level }, err);
	return status < 0 || ep_output_commit(c->out, err) < 0 ? -1 : status;
}

/* The formats that list samples take one reader, so they get the merged file's. */
static int merge_and_convert(struct ep_conversion *c, struct ep_error *err)
{
	EP_AUTO_CLOSE int fd = ep_open_temporary();
	if (fd < 0)
		return ep_fail(err, EP_ERR_SYSTEM, errno, "set TMPDIR to a directory with room",
			       "cannot make a temporary file");
	int status = merge(c, (struct ep_merged_file){ fd, EP_TEMPORARY_NAME, 1 }, err);
	struct ep_conversion merged = *c;
	merged.inputs = (struct ep_inputs){ .filter.interpreter_frames =
						    c->inputs.filter.interpreter_frames };
	ep_vec_push(&merged.inputs.paths, ep_format("/proc/self/fd/%d", fd));
	ep_vec_for(event, &c->inputs.filter.events)
		ep_vec_push(&merged.inputs.filter.events, ep_strdup(*event));
	ep_inputs_group(&merged.inputs);
	if (status >= 0 && convert_samples(&merged, err) < 0)
		status = -1;
	ep_inputs_free(&merged.inputs);
	return status;
}

int ep_convert(struct ep_conversion *c, struct ep_error *err)
{
	if (choose_output(c, err) < 0)
		return -1;
	c->inputs.filter.interpreter_frames |= c->format->traits & EP_EXPORT_RECORDING;
	EP_CLEANUP(ep_output_discard) struct ep_output out = { 0 };
	c->out = &out;
	/* What the result lacks is not lost, as the original is then kept. */
	struct ep_output_options options = { c->output, &c->inputs.paths,
					     .is_private = c->format->traits & EP_EXPORT_RECORDING,
					     .may_replace_input = true };
	if (ep_output_open(&out, &options, err) < 0)
		return -1;
	if (c->format->sort)
		return convert_sums(c, err);
	ep_inputs_group(&c->inputs);
	if (c->inputs.recordings.count == 1)
		return convert_samples(c, err);
	return c->format->write == ep_evp_copy ? merge_to_output(c, err)
					       : merge_and_convert(c, err);
}
