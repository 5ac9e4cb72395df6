/* The first process of a container inherits every orphan in it, and must wait for each. */
#pragma once

/* As process 1, returns only in a child. The parent reaps orphans and passes signals on, and then
 * exits as the child does. Call it before any thread or child is started. */
void ep_reap_if_first_process(void);
