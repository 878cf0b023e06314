#include "sources/accounts/futex_wait.h"
