AC_PREREQ([2.69])
AC_INIT([pmtop], [0.1.0])
AC_CONFIG_SRCDIR([src/commands/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

dnl PMTOP_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([PMTOP_MISSING], [AC_MSG_ERROR([$1 is missing; install $2, or run ./bootstrap build])])

PKG_CHECK_MODULES([CURSES], [ncursesw], [], [PMTOP_MISSING([ncursesw], [libncurses-dev])])
PKG_CHECK_MODULES([PROC], [libproc2],
	[AC_DEFINE([HAVE_LIBPROC2], [1], [Define for libproc2, in place of libprocps 3.3.])],
	[PKG_CHECK_MODULES([PROC], [libprocps >= 3.3], [],
		[PMTOP_MISSING([libproc2], [libproc2-dev or libprocps-dev])])])
PKG_CHECK_MODULES([CAP], [libcap], [], [PMTOP_MISSING([libcap], [libcap-dev])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10], [], [PMTOP_MISSING([jansson], [libjansson-dev])])
PKG_CHECK_MODULES([ZLIB], [zlib], [], [PMTOP_MISSING([zlib], [zlib1g-dev])])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4], [], [PMTOP_MISSING([zstd], [libzstd-dev])])
AC_CHECK_HEADER([perfmon/pfmlib.h], [], [PMTOP_MISSING([libpfm4], [libpfm4-dev])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADER([uthash.h], [], [PMTOP_MISSING([uthash], [uthash-dev])])

dnl ncurses' flags define feature macros that _GNU_SOURCE covers already.
CURSES_CFLAGS=$(echo "$CURSES_CFLAGS" | sed 's/-D_[[A-Z]]*_SOURCE[[=0-9]]*//g')

AC_CACHE_CHECK([whether PIDS_VAL takes four arguments], [pmtop_cv_pids_val_takes_info], [
	saved_CPPFLAGS=$CPPFLAGS
	CPPFLAGS="$CPPFLAGS $PROC_CFLAGS"
	AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <libproc2/pids.h>
		extern struct pids_stack *stack;]], [[return PIDS_VAL(0, s_int, stack, 0);]])],
		[pmtop_cv_pids_val_takes_info=yes], [pmtop_cv_pids_val_takes_info=no])
	CPPFLAGS=$saved_CPPFLAGS])
AS_IF([test "$pmtop_cv_pids_val_takes_info" = yes],
	[AC_DEFINE([PIDS_VAL_TAKES_INFO], [1], [Define for libproc2 before 4.0.5.])])

dnl PMTOP_OPTIONAL(NAME, MACRO, HELP, TEST, DEBIAN-PACKAGES): TEST sets found=yes.
AC_DEFUN([PMTOP_OPTIONAL], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [$3])])
	found=no
	AS_IF([test "$with_$1" != no], [$4])
	AS_IF([test "$found" = yes], [AC_DEFINE([$2], [1], [Define when built with $1.])],
		[test "$with_$1" = yes], [PMTOP_MISSING([$1], [$5])],
		[AC_DEFINE([$2], [0]) AC_MSG_NOTICE([building without $1])])
	AM_CONDITIONAL([$2], [test "$found" = yes])])

PMTOP_OPTIONAL([libdw], [HAVE_LIBDW], [profiles show offsets, not function names],
	[PKG_CHECK_MODULES([DW], [libdw libelf liblzma], [found=yes], [:])], [libdw-dev])
PMTOP_OPTIONAL([libiberty], [HAVE_DEMANGLER], [profiles show C++ and Rust names mangled],
	[AC_CHECK_LIB([iberty], [cplus_demangle],
		[AC_CHECK_HEADER([libiberty/demangle.h], [found=yes IBERTY_LIBS=-liberty])])],
	[libiberty-dev])
AC_SUBST([IBERTY_LIBS])

dnl These two are opened when they are needed, as loading them costs every run megabytes.
PMTOP_OPTIONAL([capstone], [HAVE_CAPSTONE], [profiles show no assembly],
	[AC_CHECK_HEADER([capstone/capstone.h], [found=yes])], [libcapstone-dev])
PMTOP_OPTIONAL([libdebuginfod], [HAVE_DEBUGINFOD], [debug files can't be fetched],
	[AC_CHECK_HEADER([elfutils/debuginfod.h], [found=yes])], [libdebuginfod-dev])

AC_ARG_VAR([BPF_CC], [the clang that compiles the BPF program])
AC_CHECK_PROGS([BPF_CC], [clang clang-20 clang-19 clang-18 clang-17 clang-16 clang-15 clang-14])
PMTOP_OPTIONAL([libbpf], [HAVE_BPF], [no whole-machine counting with -a],
	[AS_IF([test -n "$BPF_CC"], [PKG_CHECK_MODULES([BPF], [libbpf >= 1.0], [found=yes], [:])])],
	[libbpf-dev and clang])
AC_C_BIGENDIAN([BPF_TARGET=bpfeb], [BPF_TARGET=bpfel])
AC_SUBST([BPF_TARGET])
AC_SUBST([MULTIARCH], [$(gcc -print-multiarch 2>/dev/null || $CC -print-multiarch 2>/dev/null)])

AC_ARG_WITH([systemdunitdir], [AS_HELP_STRING([--with-systemdunitdir=DIR], [where the unit goes])],
	[systemdunitdir=$withval], [systemdunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdunitdir])
AC_ARG_WITH([zshdir], [AS_HELP_STRING([--with-zshdir=DIR], [where zsh's completion goes])],
	[zshdir=$withval], [zshdir='${datadir}/zsh/site-functions'])
AC_SUBST([zshdir])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

WARN_CFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes"
WARN_CFLAGS="$WARN_CFLAGS -Wmissing-prototypes -Wwrite-strings -Wvla"
dnl Text for the screen is cut to fit on purpose.
$CC --version 2>/dev/null | grep -q clang || WARN_CFLAGS="$WARN_CFLAGS -Wno-format-truncation"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

dnl Lists the system calls of a header, as { NUMBER, "NAME" }. A missing header has none.
list_system_calls() {
	{ echo "@%:@include <$[]1>"
	  echo "@%:@include <$[]1>" | $CC $CPPFLAGS -E -dM - |
		sed -n 's/^@%:@define __NR_\(@<:@a-z0-9_@:>@*\) .*/CALL { __NR_\1, "\1" },/p' |
		grep -v '"syscalls"\|"arch_specific_syscall"'
	} 2>/dev/null | $CC $CPPFLAGS -E -P - 2>/dev/null | sed -n 's/^CALL //p'
}
AC_SUBST([SYSTEM_CALLS], [$(list_system_calls sys/syscall.h)])
AC_SUBST([I386_SYSTEM_CALLS], [$(list_system_calls asm/unistd_32.h)])
AM_SUBST_NOTMAKE([SYSTEM_CALLS])
AM_SUBST_NOTMAKE([I386_SYSTEM_CALLS])
AS_IF([test -z "$SYSTEM_CALLS"], [AC_MSG_ERROR([sys/syscall.h names no system calls])])

AC_CONFIG_FILES([Makefile system_call_names.h:src/linux/system_call_names.h.in])
AC_OUTPUT
