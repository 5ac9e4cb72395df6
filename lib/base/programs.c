#include "lib/base/programs.h"

#include <limits.h>
#include <unistd.h>

#include "lib/base/text.h"

/* An installed launcher has the others in ../libexec/evprof. All else has them beside it. */
char *ep_program_path(const char *command, struct ep_error *err)
{
	char self[PATH_MAX] = "";
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0) {
		ep_error_set(err, EP_ERR_NOT_FOUND, 0, "mount it",
			     "cannot find evprof's programs, as /proc is not mounted");
		return NULL;
	}
	int length = (int)(ep_basename(self) - self);
	EP_AUTO_FREE char *installed = ep_format("%.*s../libexec/evprof/", length, self);
	return access(installed, X_OK) == 0 ? ep_format("%s%s", installed, command)
					    : ep_format("%.*s%s", length, self, command);
}
