#include "lib/symbol/kinds.h"

struct jit {
	struct ep_dso dso;
	bool ended;
};

struct ep_dso *ep_jit_for_process(struct ep_dsos *set, uint32_t pid, struct ep_dso *known)
{
	static const struct ep_dso_ops ops = { 0 };
	if (known && !((struct jit *)known)->ended)
		return known;
	EP_AUTO_FREE char *path = ep_format("/tmp/perf-%u.map", pid);
	EP_AUTO_FREE char *name = ep_format("[JIT] tid %u", pid);
	return ep_dso_new(
		set, sizeof(struct jit), &ops,
		&(struct ep_dso_info){ .kind = EP_OBJECT_JIT, .path = path, .name = name });
}

void ep_jit_add_dump(struct ep_dso *dso, const struct ep_mmap_record *mapping)
{
	dso->info.problem = "jitdump files are not read";
}

void ep_jit_end(struct ep_dso *dso)
{
	((struct jit *)dso)->ended = true;
}
