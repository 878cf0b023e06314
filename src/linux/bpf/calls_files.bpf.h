/* The part of calls.bpf.c that tells which file a descriptor is open on. */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct super_block {
	unsigned long s_magic;
};
struct inode {
	unsigned long i_ino;
	__u32 i_generation;
	struct super_block *i_sb;
};
struct dentry {
	struct {
		void *pprev;
	} d_hash;
	struct dentry *d_parent;
	struct {
		__u64 hash_len;
		const char *name;
	} d_name;
};
struct vfsmount {
	struct dentry *mnt_root;
};
struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};
struct file {
	struct path f_path;
	struct inode *f_inode;
};
struct fdtable {
	unsigned max_fds;
	struct file **fd;
};
struct files_struct {
	struct fdtable *fdt;
};
struct fs_struct {
	struct path root;
};
struct task_struct___files {
	struct files_struct *files;
	struct fs_struct *fs;
};
#pragma clang attribute pop

#define PATH_STEPS 32

/* Paths end at pmtop's root, as those in /proc do. */
static void *own_root, *own_root_mount;

static __always_inline void learn_root(void)
{
	struct task_struct___files *task = (void *)bpf_get_current_task();

	own_root = BPF_CORE_READ(task, fs, root.dentry);
	own_root_mount = BPF_CORE_READ(task, fs, root.mnt);
}

static __always_inline struct file *file_of(__u32 descriptor)
{
	struct task_struct___files *task = (void *)bpf_get_current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = 0;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

static __always_inline __u64 mix(__u64 hash, __u64 more)
{
	hash = (hash ^ more) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* It has the start of the name, as eventfds, timerfds and the like all share one inode. */
static __always_inline __u64 hash_file(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct super_block *system = BPF_CORE_READ(inode, i_sb);
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	__u64 hash = 0;

	if (BPF_CORE_READ(system, s_magic) == SOCKFS_MAGIC)
		return SOCKFS_MAGIC;
	bpf_probe_read_kernel_str(&hash, sizeof(hash), BPF_CORE_READ(dentry, d_name.name));
	hash = mix(mix(0, hash), BPF_CORE_READ(dentry, d_name.hash_len));
	hash = mix(hash, BPF_CORE_READ(inode, i_ino));
	hash = mix(hash, BPF_CORE_READ(inode, i_generation));
	return mix(hash, (__u64)BPF_CORE_READ(file, f_path.mnt)) >> 1;
}

static __always_inline int add_name(struct calls_file_sums *sums, struct dentry *dentry)
{
	/* Reading it anew keeps the verifier from following every length that it could have. */
	__u64 at = *(volatile __u32 *)&sums->length;

	if (at >= CALLS_PATH_BYTES)
		return 0;

	long length = bpf_probe_read_kernel_str(sums->names + at, CALLS_NAME_BYTES,
						BPF_CORE_READ(dentry, d_name.name));

	if (length > 0)
		sums->length = at + length;
	return length > 0;
}

/* The descriptor may be closed before pmtop could look at it, so its path is taken here. */
static __noinline void name_file(struct calls_file_sums *sums, struct file *file)
{
	__u64 offset = bpf_core_field_offset(((struct mount *)0)->mnt);
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	struct mount *mount = (void *)((char *)BPF_CORE_READ(file, f_path.mnt) - offset);

	sums->inode = BPF_CORE_READ(file, f_inode, i_ino);
	sums->magic = BPF_CORE_READ(file, f_inode, i_sb, s_magic);
	sums->deleted =
		!BPF_CORE_READ(dentry, d_hash.pprev) && BPF_CORE_READ(dentry, d_parent) != dentry;
	for (int step = 0; step < PATH_STEPS; step++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		struct mount *outer = BPF_CORE_READ(mount, mnt_parent);
		int at_top = dentry == BPF_CORE_READ(mount, mnt.mnt_root);

		if ((at_top && outer == mount) ||
		    (dentry == own_root && (char *)mount + offset == own_root_mount)) {
			sums->path = CALLS_PATH_WHOLE;
			return;
		}
		if (at_top) {
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = outer;
			continue;
		}
		if (!add_name(sums, dentry))
			return;
		if (parent == dentry) {
			sums->path = step ? CALLS_PATH_CUT : CALLS_PATH_NONE;
			return;
		}
		dentry = parent;
	}
}
