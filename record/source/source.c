#include "record/source/source.h"

#include "record/source/perf/source.h"

struct ep_source *ep_source_new(enum ep_sampler sampler, const struct ep_source_options *options,
				struct ep_error *err)
{
	return ep_perf_source_new(options, err);
}

void ep_source_free(struct ep_source *source)
{
	if (!source)
		return;
	source->ops->close(source);
	ep_events_free(source->events);
	free(source);
}
