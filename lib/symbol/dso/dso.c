#include "lib/symbol/dso/dso_private.h"

const struct ep_dso_info *ep_dso_info(const struct ep_dso *dso)
{
	return &dso->info;
}

void ep_dso_ref(struct ep_dso *dso)
{
	if (dso)
		dso->references++;
}

void ep_dso_unref(struct ep_dso *dso)
{
	if (dso && !--dso->references && dso->ops->unmapped)
		dso->ops->unmapped(dso);
}

void ep_dso_keep_until(struct ep_dso *dso, uint64_t time)
{
	dso->kept_until = EP_MAX(dso->kept_until, time);
}

uint64_t ep_dso_address(struct ep_dso *dso, uint64_t address, uint64_t file_offset, uint64_t time)
{
	dso->sampled = true;
	return dso->ops->address ? dso->ops->address(dso, address, file_offset, time) : address;
}

bool ep_dso_function(struct ep_dso *dso, uint64_t address, struct ep_symbol *symbol)
{
	return dso->ops->function && dso->ops->function(dso, address, symbol);
}

bool ep_dso_refresh(struct ep_dso *dso)
{
	return dso->ops->refresh && dso->ops->refresh(dso);
}

void ep_dso_lines(struct ep_dso *dso, const uint64_t *addresses, size_t count,
		  ep_lines_callback *callback, void *context)
{
	if (dso->ops->lines && count)
		dso->ops->lines(dso, addresses, count, callback, context);
}

struct ep_bytes ep_dso_code(struct ep_dso *dso, uint64_t address, size_t size)
{
	return dso->ops->code ? dso->ops->code(dso, address, size) : (struct ep_bytes){ 0 };
}

Elf *ep_dso_elf(struct ep_dso *dso)
{
	return dso->ops->elf ? dso->ops->elf(dso) : NULL;
}

bool ep_dso_fde(struct ep_dso *dso, uint64_t address, struct ep_fde *fde)
{
	return dso->ops->fde && dso->ops->fde(dso, address, fde);
}

bool ep_dso_debug_fde(struct ep_dso *dso, uint64_t address, struct ep_fde *fde)
{
	return dso->ops->debug_fde && dso->ops->debug_fde(dso, address, fde);
}

void *ep_dso_new(struct ep_dsos *set, size_t size, const struct ep_dso_ops *ops,
		 const struct ep_dso_info *info)
{
	struct ep_dso *dso = ep_alloc_zeroed(1, size);
	*dso = (struct ep_dso){ .info = *info, .ops = ops, .set = set };
	dso->info.serial = (uint32_t)set->all.count;
	dso->info.path = ep_strdup(info->path);
	dso->info.name = ep_strdup(info->name);
	dso->info.problem = NULL;
	ep_vec_push(&set->all, dso);
	return dso;
}

void ep_dso_free(struct ep_dso *dso)
{
	ep_dso_mark_closed(dso);
	if (dso->ops->destroy)
		dso->ops->destroy(dso);
	free((char *)dso->info.path);
	free((char *)dso->info.name);
	free((char *)dso->info.problem);
	free(dso);
}

static const char *title(const struct ep_dso *dso)
{
	return dso->info.kind == EP_OBJECT_FILE ? dso->info.path : dso->info.name;
}

void ep_dso_set_problem(struct ep_dso *dso, const char *problem, const char *remedy)
{
	free((char *)dso->info.problem);
	dso->info.problem = ep_strdup(problem);
	if (dso->set->options.keeps_problems_quiet)
		return;
	ep_note(dso->set->options.notes, "names are missing for %s: %s%s%s", title(dso), problem,
		remedy ? "; " : "", remedy ? remedy : "");
}

void ep_dso_set_unchecked(struct ep_dso *dso, const char *source)
{
	dso->info.flags |= EP_OBJECT_UNCHECKED;
	ep_note(dso->set->options.notes,
		"names for %s are unchecked: the recording has no build ID to compare with %s",
		title(dso), source);
}

bool ep_symbol_of_entry(const struct ep_symtab_entry *entry, struct ep_symbol *symbol)
{
	if (entry)
		*symbol =
			(struct ep_symbol){ entry->start, entry->end - entry->start, entry->name,
					    .may_be_mangled = entry->name, .is_stub = entry->plt };
	return entry;
}

void ep_dso_demangle(struct ep_dso *dso, struct ep_symbol *symbol)
{
	if (symbol->may_be_mangled)
		ep_symbol_describe(symbol, dso->ops->symtab ? dso->ops->symtab(dso) : NULL,
				   &dso->set->texts);
}
