#include "lib/event/measure.h"

const char *ep_measure_kind_name(enum ep_measure_kind kind)
{
	return (const char *[]){ "point", "interval", "change" }[kind];
}

const char *ep_precision_name(enum ep_precision precision)
{
	return (const char *[]){ "sampled", "exact", "unknown" }[precision];
}
