/* The budget of descriptors for the files of all objects: what the limit leaves once the events
 * and the output are open. */
#include "lib/base/file.h"
#include "lib/symbol/dso/dso_private.h"

/* An object holds up to three. The rest is left for the program's other work. */
#define DESCRIPTORS_PER_DSO 4
#define MIN_OPEN_DSOS 2

void ep_descriptors_budget(struct ep_dsos *set)
{
	uint64_t spare = ep_spare_descriptors();
	spare -= EP_MIN(spare, EP_DSOS_MIN_DESCRIPTORS);
	set->max_open_dsos = EP_MAX(spare / DESCRIPTORS_PER_DSO, MIN_OPEN_DSOS);
}

void ep_dso_mark_closed(struct ep_dso *dso)
{
	if (!dso->list)
		return;
	*(dso->older ? &dso->older->newer : &dso->list->oldest) = dso->newer;
	*(dso->newer ? &dso->newer->older : &dso->list->newest) = dso->older;
	dso->list->count--;
	dso->list = NULL;
}

static void move_to(struct ep_dso *dso, struct ep_open_dsos *list)
{
	ep_dso_mark_closed(dso);
	dso->older = list->newest;
	dso->newer = NULL;
	*(dso->older ? &dso->older->newer : &list->oldest) = dso;
	list->newest = dso;
	list->count++;
	dso->list = list;
}

void ep_dso_release(struct ep_dso *dso)
{
	ep_dso_mark_closed(dso);
	dso->ops->release(dso);
}

/* The oldest object that can open its files again. Those that cannot are spared until they use half
 * of the budget. */
static struct ep_dso *choose_to_release(struct ep_dsos *set)
{
	while (set->hard_to_reopen.count <= set->max_open_dsos / 2) {
		struct ep_dso *oldest = set->open_dsos.oldest;
		if (!oldest->ops->needs_descriptors(oldest))
			return oldest;
		move_to(oldest, &set->hard_to_reopen);
	}
	return set->hard_to_reopen.oldest;
}

void ep_dso_mark_open(struct ep_dso *dso)
{
	struct ep_dsos *set = dso->set;
	if (dso->list)
		return;
	if (set->open_dsos.count + set->hard_to_reopen.count >= set->max_open_dsos)
		ep_dso_release(choose_to_release(set));
	move_to(dso, &set->open_dsos);
}
