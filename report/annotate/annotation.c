#include "report/annotate/annotation.h"

void ep_annotation_free(struct ep_annotation *annotation)
{
	ep_vec_free(&annotation->source);
	ep_vec_free(&annotation->code);
	ep_vec_free(&annotation->hot_lines);
	ep_vec_free(&annotation->hot_instructions);
	ep_string_vec_free(&annotation->notes);
	ep_pool_free(&annotation->strings);
}
