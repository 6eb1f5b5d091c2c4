//! Where repositories are, and which files decide what git runs in them.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use guildhall_workspace::real_path;

use super::config;
use super::dot_git::is_dot_git;

/// The commands of a rebase that is under way, which `git rebase --continue` runs.
pub const REBASE_TODO: &str = "rebase-merge/git-rebase-todo";
const CONFIGS: [&str; 2] = ["config", "config.worktree"];
/// The hooks that git runs, as githooks(5) lists them.
const HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg \
    commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive \
    post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman \
    p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change";
const MAX_CONFIG_FILES: usize = 100;
pub const MAX_CONTROL_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repository {
    /// Where hooks run. For a bare repository it is the git folder.
    work_tree: PathBuf,
    pub git_dir: PathBuf,
}

impl Repository {
    /// `found` is a git folder, or a `.git` that points to one.
    pub fn at(found: &Path) -> Self {
        let work_tree = found.parent().filter(|_| is_dot_git(found)).unwrap_or(found).to_owned();
        Self { work_tree, git_dir: pointed_to(found).unwrap_or_else(|| real_path(found)) }
    }

    /// Those that hold this path.
    pub fn above(path: &Path) -> impl Iterator<Item = Self> {
        path.ancestors().skip(1).map(|folder| folder.join(".git")).filter(|it| it.exists()).map(|it| Self::at(&it))
    }

    /// Its own files, and those that its config and hooks lead to. A folder stands for all that is in it.
    pub fn controls(&self) -> Vec<PathBuf> {
        let common = read(&self.git_dir.join("commondir")).map(|it| String::from_utf8_lossy(&it).trim().to_owned());
        let common = real_path(&self.git_dir.join(common.unwrap_or_default()));
        let mut configs = vec![common.join(CONFIGS[0]), self.git_dir.join(CONFIGS[1])];
        // The person's own settings may name a folder of hooks in every repository.
        configs.extend(["~/.gitconfig", "~/.config/git/config"].map(in_home).into_iter().filter(|it| it.is_file()));
        let mut controls = [own_controls(&self.git_dir), vec![common.join("hooks")]].concat();
        for _ in 0..MAX_CONFIG_FILES {
            let Some(file) = configs.pop() else { break };
            for setting in read(&file).and_then(|text| config::parse(&text)).unwrap_or_default() {
                if setting.is_include() {
                    configs.push(file.with_file_name(in_home(&setting.value)));
                } else if setting.key == "core.hookspath" {
                    controls.extend(hooks_in(&plain(&self.work_tree.join(in_home(&setting.value)))));
                } else if setting.is_program() {
                    let words = setting.value.split([' ', '\t', '"', '\'', '!', ';']).filter(|word| !word.is_empty());
                    let scripts = words.map(|word| (word.starts_with("./"), self.work_tree.join(in_home(word))));
                    controls.extend(
                        scripts.filter(|(is_path, it)| it.is_file() || (*is_path && !it.exists())).map(|(_, it)| it),
                    );
                }
            }
            controls.push(file);
        }
        controls.extend(configs);
        // A hook is often a link to a script that the repository tracks.
        let inside = controls.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let linked: Vec<PathBuf> = inside.filter(|it| it.is_symlink()).collect();
        let mut controls: Vec<_> = controls.iter().chain(&linked).flat_map(|it| [plain(it), target(it)]).collect();
        controls.sort();
        controls.dedup();
        controls
    }
}

/// The files of a git folder that can make git run something.
pub fn own_controls(git_dir: &Path) -> Vec<PathBuf> {
    CONFIGS.iter().chain(&["commondir", "hooks", REBASE_TODO]).map(|name| git_dir.join(name)).collect()
}

pub fn is_config(path: &Path) -> bool {
    CONFIGS.iter().any(|name| path.ends_with(name)) && path.parent().is_some_and(is_git_dir)
}

/// A folder that is kept for hooks counts whole. Of any other, such as `scripts`, only the hooks do.
fn hooks_in(folder: &Path) -> Vec<PathBuf> {
    // Husky's hooks in `.husky/_` only start those in `.husky`.
    let folder = folder.parent().filter(|_| folder.ends_with(".husky/_")).unwrap_or(folder);
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.ends_with("hooks") || name == ".husky" {
        true => vec![folder.to_owned()],
        false => HOOKS.split_whitespace().map(|hook| folder.join(hook)).collect(),
    }
}

/// Every git folder and every `.git` in these folders, found without following a link.
pub fn find(roots: &[PathBuf]) -> Vec<PathBuf> {
    crate::files::walk::repositories(roots)
}

/// Gives a folder's owner these rights, which a command may have taken away to keep its work from being undone.
pub fn allow(folder: &Path, rights: u32) {
    let mode = fs::symlink_metadata(folder).ok().filter(|it| it.is_dir()).map(|it| it.permissions().mode());
    if let Some(mode) = mode.filter(|mode| mode & rights != rights) {
        fs::set_permissions(folder, fs::Permissions::from_mode(mode | rights)).ok();
    }
}

pub fn is_git_dir(folder: &Path) -> bool {
    let is_folder = fs::symlink_metadata(folder).is_ok_and(|it| it.is_dir());
    is_folder && (is_dot_git(folder) || would_be_git_dir(folder, OsStr::new("")))
}

/// Whether git would take this folder for a repository, once it holds `name`.
pub fn would_be_git_dir(folder: &Path, name: &OsStr) -> bool {
    let has = |part: &str| name.eq_ignore_ascii_case(part) || folder.join(part).symlink_metadata().is_ok();
    (has("refs") && has("objects") && (has("HEAD") || has("config"))) || (has("commondir") && has("HEAD"))
}

/// The git folder that a `.git` file or link leads to.
pub fn pointed_to(pointer: &Path) -> Option<PathBuf> {
    if pointer.is_dir() {
        return pointer.canonicalize().ok();
    }
    let text = String::from_utf8(read(pointer)?).ok()?;
    pointer.with_file_name(text.strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n'])).canonicalize().ok()
}

/// Where a path leads, even if it is a link to something that does not exist yet.
fn target(path: &Path) -> PathBuf {
    real_path(&plain(&fs::read_link(path).map_or_else(|_| path.to_owned(), |to| path.with_file_name(to))))
}

/// Git reads `~/` as the home of whoever runs it, who is most likely the one who runs the service.
fn in_home(written: &str) -> PathBuf {
    let expanded = written.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    expanded.unwrap_or_else(|| written.into())
}

/// With `.` and `..` worked out.
fn plain(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
        plain
    })
}

fn read(file: &Path) -> Option<Vec<u8>> {
    // Without NONBLOCK, opening a named pipe would wait for its writer.
    let flags = rustix::fs::OFlags::NONBLOCK.bits() as i32;
    let (file, mut bytes) = (fs::File::options().read(true).custom_flags(flags).open(file).ok()?, Vec::new());
    file.take(MAX_CONTROL_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}
