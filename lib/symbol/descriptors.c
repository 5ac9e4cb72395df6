/* The budget of descriptors for the files of all objects: what the limit leaves once the events
 * and the output are open. */
#include "lib/base/file.h"
#include "lib/symbol/kinds.h"

/* An object holds up to three. The rest is left for the program's other work. */
#define DESCRIPTORS_PER_HOLDER 4
#define MIN_HOLDERS 2

void ep_descriptors_budget(struct ep_dsos *set)
{
	uint64_t spare = ep_spare_descriptors();
	spare -= EP_MIN(spare, EP_DSOS_MIN_DESCRIPTORS);
	set->max_holders = EP_MAX(spare / DESCRIPTORS_PER_HOLDER, MIN_HOLDERS);
}

void ep_dso_unhold(struct ep_dso *dso)
{
	if (!dso->holders)
		return;
	*(dso->older ? &dso->older->newer : &dso->holders->oldest) = dso->newer;
	*(dso->newer ? &dso->newer->older : &dso->holders->newest) = dso->older;
	dso->holders->count--;
	dso->holders = NULL;
}

static void enlist(struct ep_dso *dso, struct ep_holders *holders)
{
	ep_dso_unhold(dso);
	dso->older = holders->newest;
	dso->newer = NULL;
	*(dso->older ? &dso->older->newer : &holders->oldest) = dso;
	holders->newest = dso;
	holders->count++;
	dso->holders = holders;
}

void ep_dso_release(struct ep_dso *dso)
{
	ep_dso_unhold(dso);
	dso->ops->release(dso);
}

/* The oldest that can do without, unless those that cannot have half of the budget. */
static struct ep_dso *choose_to_release(struct ep_dsos *set)
{
	while (set->needy_holders.count <= set->max_holders / 2) {
		struct ep_dso *oldest = set->holders.oldest;
		if (!oldest->ops->needs_descriptors(oldest))
			return oldest;
		enlist(oldest, &set->needy_holders);
	}
	return set->needy_holders.oldest;
}

void ep_dso_hold(struct ep_dso *dso)
{
	struct ep_dsos *set = dso->set;
	if (dso->holders)
		return;
	if (set->holders.count + set->needy_holders.count >= set->max_holders)
		ep_dso_release(choose_to_release(set));
	enlist(dso, &set->holders);
}
