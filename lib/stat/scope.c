#include "lib/stat/scope.h"

void ep_scopes_init(struct ep_scopes *scopes, const struct ep_header *header,
		    enum ep_aggregation aggregation)
{
	*scopes = (struct ep_scopes){ header,
				      aggregation ?: ep_aggregation_named(header->aggregation) };
	ep_vec_for(cpu, &header->cpus)
		ep_map_set_pointer(&scopes->cpus, (uint32_t)cpu->cpu, cpu);
}

const struct ep_cpu *ep_scopes_cpu(const struct ep_scopes *scopes, int32_t cpu)
{
	return ep_map_get_pointer(&scopes->cpus, (uint32_t)cpu);
}

static uint32_t number_scope(struct ep_scopes *scopes, const struct ep_scope *scope)
{
	uint32_t number = ep_pool_add(&scopes->numbers, scope, offsetof(struct ep_scope, comm)) - 1;
	*ep_vec_at(&scopes->all, number) = *scope;
	return number;
}

uint32_t ep_scopes_whole(struct ep_scopes *scopes)
{
	return number_scope(scopes, &(struct ep_scope){ EP_AGGREGATE_GLOBAL });
}

/* A kernel that knows of no dies, or no nodes, has one. */
static int locate(const struct ep_cpu *cpu, struct ep_scope *scope)
{
	if (!cpu || (cpu->core < 0 && (scope->kind != EP_AGGREGATE_NODE || cpu->node < 0)))
		return -1;
	scope->id[0] = EP_MAX(scope->kind == EP_AGGREGATE_NODE ? cpu->node : cpu->socket, 0);
	if (scope->kind == EP_AGGREGATE_DIE || scope->kind == EP_AGGREGATE_CORE)
		scope->id[1] = EP_MAX(cpu->die, 0);
	if (scope->kind == EP_AGGREGATE_CORE)
		scope->id[2] = cpu->core;
	return 0;
}

int ep_scopes_find(struct ep_scopes *scopes, const struct ep_count *count,
		   const struct ep_evsel *evsel, uint32_t *number, struct ep_error *err)
{
	struct ep_scope scope = { scopes->aggregation };
	if (scope.kind == EP_AGGREGATE_CPU && evsel->flags & EP_EVSEL_PER_CORE)
		scope.kind = EP_AGGREGATE_CORE;
	const char *kind = ep_aggregation_name(scope.kind);

	if (scope.kind == EP_AGGREGATE_THREAD) {
		if (count->tid < 0)
			return ep_fail(err, EP_ERR_USAGE, 0, "count threads with -p or -t",
				       "'%s' is counted by CPU, so it cannot be shown per thread",
				       evsel->name);
		scope.id[0] = count->tid;
		memcpy(scope.comm, count->comm, EP_COMM_SIZE - 1);
	} else if (kind && count->cpu < 0) {
		return ep_fail(err, EP_ERR_USAGE, 0, "count CPUs with -a or -C",
			       "'%s' is counted by task, so it cannot be shown per %s", evsel->name,
			       kind);
	} else if (scope.kind == EP_AGGREGATE_CPU) {
		scope.id[0] = count->cpu;
	} else if (kind && locate(ep_scopes_cpu(scopes, count->cpu), &scope) < 0) {
		return ep_fail(err, EP_ERR_UNSUPPORTED, 0, "show each CPU with -A",
			       "the %s of CPU %d is not known", kind, count->cpu);
	}
	*number = number_scope(scopes, &scope);
	return 0;
}

void ep_scopes_free(struct ep_scopes *scopes)
{
	ep_map_free(&scopes->cpus);
	ep_pool_free(&scopes->numbers);
	ep_vec_free(&scopes->all);
}

int ep_scope_compare(const struct ep_scope *a, const struct ep_scope *b)
{
	int order = EP_COMPARE(a->kind, b->kind);
	for (size_t i = 0; !order && i < EP_ARRAY_LEN(a->id); i++)
		order = EP_COMPARE(a->id[i], b->id[i]);
	return order;
}

struct ep_scope_label ep_scope_label(const struct ep_scope *scope)
{
	struct ep_scope_label label = { "all" };
	const size_t size = sizeof(label.text);
	const int32_t *id = scope->id;
	switch (scope->kind) {
	case EP_AGGREGATE_THREAD:
		snprintf(label.text, size, "%s-%d", scope->comm, id[0]);
		break;
	case EP_AGGREGATE_CPU:
		snprintf(label.text, size, "CPU%d", id[0]);
		break;
	case EP_AGGREGATE_CORE:
		snprintf(label.text, size, "S%d-D%d-C%d", id[0], id[1], id[2]);
		break;
	case EP_AGGREGATE_DIE:
		snprintf(label.text, size, "S%d-D%d", id[0], id[1]);
		break;
	case EP_AGGREGATE_SOCKET:
		snprintf(label.text, size, "S%d", id[0]);
		break;
	case EP_AGGREGATE_NODE:
		snprintf(label.text, size, "N%d", id[0]);
		break;
	default:
		break;
	}
	return label;
}
