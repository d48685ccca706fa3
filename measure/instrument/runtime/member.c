#include "measure/instrument/runtime/member.h"

#include <string.h>
#include <sys/utsname.h>

#include "measure/instrument/runtime/process.h"

void rl_member_describe(RlMember *member, char *const *environment)
{
    struct utsname names;

    member->launches = rl_is_launcher(rl_program_path);
    member->place = rl_job_place_in(environment);
    if (member->place.size && !rl_failed(RL_SYSTEM(SYS_uname, &names)))
        memcpy(member->host, names.nodename, sizeof member->host);
}
