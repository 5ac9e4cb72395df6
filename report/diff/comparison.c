#include "report/diff/comparison.h"

void ep_comparison_free(struct ep_comparison *comparison)
{
	ep_vec_for(event, &comparison->events)
		ep_vec_free(&event->rows);
	ep_vec_free(&comparison->events);
	ep_vec_free(&comparison->resources);
	ep_notes_free(&comparison->warnings);
	ep_pool_free(&comparison->names);
}
