//! The host's paths that a confined program is given.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use guildhall_config::{Config, Home};
pub use guildhall_workspace::real_path as real;
use wildmatch::WildMatch;

use super::Bind;

/// Programs, libraries, and the few settings that they read. Nothing here shows another process or holds a secret.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /var/cache/fontconfig /sys/devices/system/cpu \
    /proc/cpuinfo /proc/meminfo /proc/stat /dev/random /dev/urandom";
/// The same in `/etc`, as patterns.
const SETTINGS: &str = "alternatives ld.so.* localtime timezone os-release debian_version passwd group hosts \
    nsswitch.conf resolv.conf services protocols mime.types gitconfig fonts terminfo python3* perl \
    ImageMagick-* java-*";
const AUTHORITIES: &str = "/etc/ssl/certs /etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust";
const DEVICES: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];
pub const SH: &str = "/bin/sh";
pub const SEARCH_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// The folder of a workspace's `audiences/` where commands' working folders are made.
pub const STAGES: &str = ".exec";

/// Each path as it is written, and where it leads. What is installed later is found at the service's next start.
static HOST: LazyLock<Vec<(PathBuf, PathBuf)>> = LazyLock::new(|| {
    let patterns: Vec<WildMatch> = SETTINGS.split_whitespace().map(WildMatch::new).collect();
    let is_wanted = |entry: &DirEntry| patterns.iter().any(|it| it.matches(&entry.file_name().to_string_lossy()));
    let settings = std::fs::read_dir("/etc").into_iter().flatten().flatten().filter(is_wanted).map(|it| it.path());
    let listed = [SYSTEM, AUTHORITIES].into_iter().flat_map(str::split_whitespace).map(PathBuf::from);
    listed.chain(settings).filter_map(located).collect()
});

fn located(path: PathBuf) -> Option<(PathBuf, PathBuf)> {
    path.canonicalize().ok().map(|real| (path, real))
}

/// What no confined program may read, should it lie inside a folder of the host that the program is given.
pub fn hidden(home: &Home, config: &Config) -> Vec<PathBuf> {
    let workspaces = config.agents.list.iter().map(|agent| home.workspace(agent));
    workspaces.chain([home.root().to_owned(), home.env_file()]).map(|path| real(&path)).collect()
}

/// What every command has of the host, with `extra` to read and without `hidden`, and the links that lead there.
pub fn system(extra: &[PathBuf], hidden: &[PathBuf]) -> (Vec<Bind>, Vec<(PathBuf, PathBuf)>) {
    let all: Vec<_> = HOST.iter().cloned().chain(extra.iter().cloned().filter_map(located)).collect();
    let mut read: Vec<PathBuf> = all.iter().flat_map(|(_, real)| all_but(real, hidden)).collect();
    read.sort();
    read.dedup_by(|path, above| path.starts_with(above));
    let read = read.into_iter().map(|path| Bind::in_place(path, false));
    let binds = read.chain(DEVICES.map(|device| Bind::in_place(device, true))).collect();
    (binds, all.into_iter().filter(|(written, real)| written != real).collect())
}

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
