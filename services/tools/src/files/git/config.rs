//! A repository's settings, and which of them can't make git run anything.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use guildhall_workspace::real_path;

use super::dot_git::is_dot_git;

/// What git's everyday commands write. A `*` stands for a name, such as a branch's. Any other setting is taken to
/// run something, since git and the programs around it keep gaining ones that do.
const HARMLESS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase \
    core.precomposeunicode core.symlinks core.autocrlf core.eol core.quotepath core.sparsecheckout \
    core.sparsecheckoutcone index.sparse extensions.objectformat extensions.refstorage extensions.worktreeconfig \
    extensions.relativeworktrees user.name user.email init.defaultbranch commit.gpgsign pull.rebase pull.ff \
    push.default push.autosetupremote fetch.prune merge.ff merge.conflictstyle rebase.autostash gc.auto color.ui \
    safe.directory advice.detachedhead branch.*.remote branch.*.merge branch.*.rebase branch.*.description \
    branch.*.vscode-merge-base remote.*.url remote.*.fetch remote.*.tagopt remote.*.mirror remote.*.promisor \
    remote.*.partialclonefilter submodule.active submodule.*.url submodule.*.active";
/// The last words of the settings whose value is a command that git starts by itself.
const PROGRAMS: &str = "fsmonitor sshcommand editor pager askpass external textconv command driver clean smudge process cmd program helper";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// `section.name`, or `section.subsection.name`. Only the subsection keeps its capitals.
    pub key: String,
    pub value: String,
}

/// Git reads the text itself, so that no odd spelling means one thing to it and another to us.
pub fn parse(text: &[u8]) -> Option<Vec<Setting>> {
    let mut git = Command::new("git");
    git.args(["config", "--file", "-", "--no-includes", "--list", "-z"]).current_dir("/").env_clear();
    git.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut input = git.stdin.take();
    let listed = std::thread::scope(|scope| {
        scope.spawn(move || input.take().map(|mut input| input.write_all(text)));
        git.wait_with_output()
    });
    let listed = listed.ok().filter(|it| it.status.success())?.stdout;
    let setting = |entry: &str| {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        Setting { key: key.to_owned(), value: value.to_owned() }
    };
    Some(String::from_utf8_lossy(&listed).split_terminator('\0').map(setting).collect())
}

impl Setting {
    fn parts(&self) -> (&str, Option<&str>, &str) {
        let (section, rest) = self.key.split_once('.').unwrap_or(("", &self.key));
        rest.rsplit_once('.').map_or((section, None, rest), |(subsection, name)| (section, Some(subsection), name))
    }

    pub fn is_include(&self) -> bool {
        matches!(self.parts(), ("include" | "includeif", _, "path"))
    }

    pub fn is_program(&self) -> bool {
        PROGRAMS.split(' ').any(|name| name == self.parts().2)
    }

    pub fn is_harmless_in(&self, git_dir: &Path) -> bool {
        let (section, subsection, name) = self.parts();
        if self.key == "core.worktree" {
            // A submodule's files lie in its parent's. Anywhere else, a checkout could write over the person's own.
            let parent = git_dir.ancestors().skip(1).find(|above| is_dot_git(above)).and_then(Path::parent);
            let files = real_path(&git_dir.join(&self.value));
            let is_plain = files.exists() && !files.ancestors().any(is_dot_git);
            return is_plain && parent.is_some_and(|parent| files.starts_with(parent));
        }
        // `helper::address` starts a program, and an address that begins with `-` is an option to one.
        let helper = self.value.split_once("::").filter(|(before, _)| !before.contains('['));
        let starts_program = matches!(name, "url" | "remote") && (helper.is_some() || self.value.starts_with('-'));
        let key = if subsection.is_some() { format!("{section}.*.{name}") } else { self.key.clone() };
        !starts_program && HARMLESS.split_whitespace().any(|harmless| harmless == key)
    }

    /// As lines of a config file.
    pub fn written(&self) -> String {
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
        let (section, subsection, name) = self.parts();
        let subsection = subsection.map(|it| format!(" {}", quoted(it))).unwrap_or_default();
        format!("[{section}{subsection}]\n\t{name} = {}\n", quoted(&self.value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_settings_are_harmless_and_they_are_written_back_as_they_were() {
        let text = "[branch \"a.\\\"b\"] remote = origin\n[User]name=\"Kim\\n[core]pager=x\"\n[core] bare\n\
                    [CORE] fsMonitor = x\n[remote \"o\"] url = ext::sh\n[include]path=x\n[core]worktree=/";
        let settings = parse(text.as_bytes()).unwrap();
        let harmless: Vec<_> = settings.iter().filter(|it| it.is_harmless_in(Path::new("/a/.git"))).cloned().collect();
        assert_eq!(harmless, settings[..3]);
        assert_eq!(parse(harmless.iter().map(Setting::written).collect::<String>().as_bytes()).unwrap(), harmless);
    }
}
