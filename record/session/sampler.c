#include "record/session/sampler.h"

#include "record/events/diagnose.h"
#include "record/source/perf/source.h"
#include "record/source/ptrace/attach.h"
#include "record/source/ptrace/source.h"

enum ep_sampler ep_sampler_choose(const struct ep_system *system, struct ep_error *why)
{
	if (ep_check_perf_events(system, why) == 0)
		return EP_SAMPLER_PERF;
	struct ep_error perf = *why, ptrace;
	if (ep_attach_probe(&ptrace) == 0)
		return EP_SAMPLER_PTRACE;
	EP_AUTO_FREE char *remedy = *ptrace.remedy
					    ? ep_format("for perf events, %s; for ptrace, %s",
							perf.remedy, ptrace.remedy)
					    : ep_strdup(perf.remedy);
	ep_error_set(why, EP_ERR_PERMISSION, 0, remedy,
		     "neither way to sample is allowed: %s, and %s", perf.cause, ptrace.cause);
	return EP_SAMPLER_AUTO;
}

/* `perf` says why perf events are refused. It is NULL if the user chose ptrace. */
static struct ep_source *new_ptrace_source(const struct ep_source_options *options,
					   const struct ep_error *perf, struct ep_error *err)
{
	struct ep_source *source = ep_ptrace_source_new(options, err);
	if (source && perf)
		ep_note(options->notes,
			"sampling by ptrace, as %s; for kernel stacks and counters, %s",
			perf->cause, perf->remedy);
	if (source || err->kind != EP_ERR_UNSUPPORTED || *err->remedy)
		return source;
	struct ep_error need = *err;
	const char *other = options->needs_interpreters ? "leave out --runtime, which needs ptrace"
			    : perf			? perf->remedy
							: "use --sampler perf";
	EP_AUTO_FREE char *remedy =
		ep_format("leave it out to sample time by ptrace, or %s", other);
	ep_error_set(err, perf ? perf->kind : EP_ERR_USAGE, 0, remedy, "%s%s%s", need.cause,
		     perf ? ", but " : "", perf ? perf->cause : "");
	return NULL;
}

struct ep_source *ep_sampler_new(enum ep_sampler sampler, const struct ep_source_options *options,
				 struct ep_error *err)
{
	if (sampler == EP_SAMPLER_PTRACE || options->needs_interpreters)
		return ep_attach_probe(err) < 0 ? NULL : new_ptrace_source(options, NULL, err);
	struct ep_error why;
	if (sampler == EP_SAMPLER_AUTO)
		sampler = ep_sampler_choose(options->events->system ?: &ep_this_system, &why);
	if (sampler == EP_SAMPLER_PERF)
		return ep_perf_source_new(options, err);
	if (sampler == EP_SAMPLER_PTRACE)
		return new_ptrace_source(options, &why, err);
	*err = why;
	return NULL;
}
