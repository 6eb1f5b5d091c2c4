//! The host's paths that a confined program is given.

use std::path::{Path, PathBuf};

pub use guildhall_workspace::real_path as real;

/// Programs, libraries, and the few files of `/etc` that they need. `/proc` would show other processes.
pub const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    "/etc/services",
    "/etc/mime.types",
    "/etc/gitconfig",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/dev/random",
    "/dev/urandom",
];
pub const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full"];
pub const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// All that is in `folder` now but the `hidden` paths. Landlock only grants, so what holds one is given as its entries.
pub fn all_but(folder: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|path| path == folder) {
        return Vec::new();
    }
    if !hidden.iter().any(|path| path.starts_with(folder)) {
        return vec![folder.to_owned()];
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    plain.flat_map(|entry| all_but(&entry.path(), hidden)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_folder_is_granted_around_and_a_link_to_it_is_left_out() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        for folder in ["a/home/x", "a/other", "b"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink(at("a/home"), at("link")).unwrap();
        let mut granted = all_but(root.path(), &[at("a/home")]);
        granted.sort();
        assert_eq!(granted, [at("a/other"), at("b")]);
    }
}
