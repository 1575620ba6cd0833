#define ACL_DUMP_API
#define ACL_DUMP_WEAK
