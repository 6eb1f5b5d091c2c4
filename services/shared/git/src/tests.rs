//! Publishing to real repositories in a temporary home.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use guildhall_config::{Env, Home};
use tempfile::TempDir;

use super::IfPresent::{KeepIfSame, Refuse, Replace};
use super::*;

/// A home with the bare repository `site.git`. It is also git's `HOME`, and its `bin` comes first on the `PATH`.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        git(site.0.path(), &["init", "--quiet", "--bare", "--initial-branch=main", "site.git"]);
        site.git(&["config", "uploadpack.allowFilter", "true"]);
        site
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn git(&self, arguments: &[&str]) -> String {
        git(&self.path("site.git"), arguments)
    }

    fn remote_at(&self, address: &str, branch: Option<&str>) -> Remote {
        let (home, path) = (self.0.path().display().to_string(), std::env::var("PATH").unwrap());
        let variables = [("PATH", format!("{home}/bin:{path}")), ("HOME", home), ("OUR_KEY", "secret".into())];
        Remote::new(&Home::new(self.0.path()), &Env::from_pairs(variables), address, branch)
    }

    async fn publish(&self, change: &Change) -> Result<Outcome, GitError> {
        publish(&self.remote_at("site.git", None), change).await
    }

    fn script(&self, path: &str, body: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(self.path(path), Permissions::from_mode(0o755)).unwrap();
    }

    /// Stands in for ssh: it notes how it was called, and runs the command here. `on_push` runs in place of a push.
    fn fake_ssh(&self, on_push: &str) {
        let home = self.0.path().display();
        let note = "printf '%s\\n' \"$@\" >ssh.log; env >>ssh.log; for last; do :; done";
        let run = format!("case $last in git-receive-pack*) {on_push};; *) exec sh -c \"$last\";; esac");
        self.script("bin/ssh", &format!("cd '{home}'; {note}; {run}"));
    }

    /// Someone else edits a clone, and pushes it to a branch.
    fn commit_by_hand(&self, branch: &str, edit: impl FnOnce(&Path)) {
        let clone = TempDir::new().unwrap();
        git(clone.path(), &["clone", "--quiet", self.path("site.git").to_str().unwrap(), "."]);
        edit(clone.path());
        git(clone.path(), &["add", "."]);
        git(clone.path(), &["commit", "--quiet", "-m", "By hand"]);
        git(clone.path(), &["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
    }

    fn write_by_hand(&self, branch: &str, path: &str, text: &str) {
        self.commit_by_hand(branch, |clone| fs::write(clone.join(path), text).unwrap());
    }

    fn files(&self, branch: &str) -> Vec<String> {
        self.git(&["ls-tree", "-r", "-z", "--name-only", branch]).split_terminator('\0').map(str::to_owned).collect()
    }

    fn commits(&self) -> usize {
        self.git(&["rev-list", "--all"]).lines().count()
    }
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    let output = Command::new("git").args(identity).args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn change(path: &str, text: &str, if_present: IfPresent) -> Change {
    Change {
        files: [(path.to_owned(), File { content: text.into(), if_present })].into(),
        removals: Vec::new(),
        author_name: "미나".into(),
        email: "mina@example.invalid".into(),
        subject: "Publish\nit".into(),
        trailer: None,
    }
}

fn is_commit(outcome: Result<Outcome, GitError>) -> bool {
    matches!(outcome.unwrap(), Outcome::Committed { .. })
}

#[tokio::test]
async fn a_file_is_committed_byte_for_byte_and_replaced_only_where_that_is_allowed() {
    let site = Site::new();
    site.write_by_hand("main", ".gitattributes", "* text eol=lf");
    assert!(is_commit(site.publish(&change("글/a.md", "one\r\n", Refuse)).await));
    assert_eq!(site.git(&["show", "main:글/a.md"]), "one\r\n");
    assert_eq!(site.git(&["log", "-1", "--format=%an|%ae|%B"]).trim(), "미나|mina@example.invalid|Publish it");

    let taken = Outcome::PathTaken("글/a.md".into());
    for (text, if_present, outcome) in
        [("one\r\n", KeepIfSame, &Outcome::Unchanged), ("two", KeepIfSame, &taken), ("one\r\n", Refuse, &taken)]
    {
        assert_eq!(&site.publish(&change("글/a.md", text, if_present)).await.unwrap(), outcome);
    }
    assert!(is_commit(site.publish(&change("글/a.md", "two", Replace)).await));
    assert_eq!((site.files("main"), site.commits()), (vec![".gitattributes".into(), "글/a.md".into()], 3));
}

#[tokio::test]
async fn a_new_branch_starts_from_the_default_one() {
    let site = Site::new();
    assert!(is_commit(site.publish(&change("a.md", "one", KeepIfSame)).await));
    let live = site.remote_at("site.git", Some("live"));
    assert!(is_commit(publish(&live, &change("a.md", "one", KeepIfSame)).await));
    assert!(is_commit(publish(&live, &change("b.md", "two", KeepIfSame)).await));
    assert_eq!([site.files("main").join(" "), site.files("live").join(" ")], ["a.md", "a.md b.md"]);
}

#[tokio::test]
async fn a_repeat_finds_its_commit_by_the_whole_trailer_after_the_file_has_changed() {
    let site = Site::new();
    let quoting = Change { subject: "On Id: 1".into(), trailer: Some("Id: 12".into()), ..change("b.md", "b", Refuse) };
    site.publish(&quoting).await.unwrap();
    let first = Change { trailer: Some("Id: 1".into()), ..change("a.md", "one", Refuse) };
    let outcome = site.publish(&first).await.unwrap();
    let commit = site.git(&["rev-parse", "main"]).trim().to_owned();
    assert_eq!(outcome, Outcome::Committed { commit, paths: vec!["a.md".into()] });
    site.write_by_hand("main", "a.md", "edited");
    assert_eq!((site.publish(&first).await.unwrap(), site.commits()), (outcome, 3));
}

#[tokio::test]
async fn nothing_is_written_over_a_link_through_one_or_outside_the_tree() {
    let site = Site::new();
    site.commit_by_hand("main", |clone| symlink("target", clone.join("link")).unwrap());
    for (path, if_present) in [("link", Replace), ("link", KeepIfSame), ("link/a.md", Replace)] {
        assert_eq!(site.publish(&change(path, "target", if_present)).await.unwrap(), Outcome::PathTaken("link".into()));
    }
    for path in ["../a.md", ".git/config", "a/.GIT/config", "git~1/config", ".g\u{200c}it/config", "/a.md"] {
        assert!(matches!(site.publish(&change(path, "x", Replace)).await, Err(GitError::Failed { .. })), "{path}");
    }
    assert_eq!(site.commits(), 1);
}

#[tokio::test]
async fn the_operators_hooks_do_not_run_and_the_repositorys_own_can_refuse() {
    let site = Site::new();
    let (hooks, ran) = (site.path("hooks").display().to_string(), site.path("ran"));
    site.script("hooks/pre-push", &format!("touch '{}'", ran.display()));
    fs::write(site.path(".gitconfig"), format!("[core]\nhooksPath = {hooks}\n[safe]\nbareRepository = explicit\n"))
        .unwrap();
    assert!(is_commit(site.publish(&change("a.md", "one", Refuse)).await) && !ran.exists());

    fs::remove_file(site.path(".gitconfig")).unwrap();
    site.script("site.git/hooks/pre-receive", "seq 2000; echo the branch is locked; exit 1");
    let error = site.publish(&change("b.md", "two", Refuse)).await.unwrap_err();
    assert!(matches!(&error, GitError::Failed { cause, .. } if cause.contains("locked")), "{error:?}");
}

#[tokio::test]
async fn a_push_that_loses_a_race_goes_on_top_of_the_winner() {
    let site = Site::new();
    site.write_by_hand("main", "first.md", "1");
    site.write_by_hand("rival", "rival.md", "2");
    let race = "[ -e raced ] || git --git-dir=site.git update-ref refs/heads/main rival; touch raced";
    site.fake_ssh(&format!("{race}; sh -c \"$last\""));
    let remote = site.remote_at("git@site.invalid:site.git", None);
    assert!(is_commit(publish(&remote, &change("a.md", "one", Refuse)).await));
    assert_eq!(site.files("main"), ["a.md", "first.md", "rival.md"]);
}

#[tokio::test]
async fn a_push_with_no_answer_is_looked_for_and_is_otherwise_unconfirmed() {
    let site = Site::new();
    let (remote, change) = (site.remote_at("git@site.invalid:site.git", None), change("a.md", "one", KeepIfSame));
    site.fake_ssh("exit 255");
    assert!(matches!(publish(&remote, &change).await, Err(GitError::Unconfirmed(_))));
    // Only the last attempt arrives, and its connection then fails.
    site.fake_ssh("echo >>pushes; [ $(wc -l <pushes) = 3 ] && sh -c \"$last\"; exit 255");
    assert_eq!((publish(&remote, &change).await.unwrap(), site.commits()), (Outcome::Unchanged, 1));
}

#[tokio::test]
async fn a_silent_host_is_given_up_on() {
    let site = Site::new();
    site.script("bin/ssh", "exec cat 3>&1 >/dev/null");
    let mut remote = site.remote_at("git@site.invalid:site.git", None);
    remote.time_limit = Duration::from_secs(2);
    assert!(matches!(publish(&remote, &change("a.md", "one", Refuse)).await, Err(GitError::TimedOut { .. })));
}

#[tokio::test]
async fn ssh_asks_nothing_uses_the_named_key_and_sees_no_secret_of_ours() {
    let site = Site::new();
    site.fake_ssh("sh -c \"$last\"");
    let mut remote = site.remote_at("git@site.invalid:site.git", None);
    publish(&remote, &change("a.md", "one", Refuse)).await.unwrap();
    let log = fs::read_to_string(site.path("ssh.log")).unwrap();
    assert!(log.contains("BatchMode=yes") && !log.contains("accept-new") && !log.contains("OUR_KEY"), "{log}");

    remote.ssh = Ssh::Managed { known_hosts: site.path("known hosts"), key: Some(site.path("my key")) };
    publish(&remote, &change("b.md", "two", Refuse)).await.unwrap();
    let (log, home) = (fs::read_to_string(site.path("ssh.log")).unwrap(), site.0.path().display());
    assert!(
        log.contains(&format!("-i\n{home}/my key\n")) && log.contains(&format!("=\"{home}/known hosts\"")),
        "{log}"
    );
}

#[tokio::test]
async fn a_header_is_sent_and_follows_no_redirect() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, requests)) = (listener.local_addr().unwrap(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(ATTEMPTS) {
            let head = BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            sender.send(head.collect::<Vec<_>>().join("\n")).unwrap();
            let location = format!("http://{address}/elsewhere/info/refs?service=git-upload-pack");
            write!(
                stream,
                "HTTP/1.1 302 Found\r\nLocation: {location}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            )
            .unwrap();
        }
    });
    let site = Site::new();
    let mut remote = site.remote_at(&format!("http://{address}/site.git"), None);
    remote.headers.push(("Authorization".into(), "Bearer key".into()));
    let error = publish(&remote, &change("a.md", "one", Refuse)).await.unwrap_err().to_string();
    assert!(error.contains("302") && !error.contains("Bearer"), "{error}");
    let requests: Vec<String> = requests.try_iter().collect();
    assert_eq!(requests.len(), ATTEMPTS);
    assert!(
        requests.iter().all(|head| head.starts_with("GET /site.git/") && head.contains("Authorization: Bearer key"))
    );
}

#[tokio::test]
async fn a_file_is_taken_out_only_as_it_was_seen() {
    let site = Site::new();
    let removal = async || {
        let tip = Tip::of(&site.remote_at("site.git", None)).await.unwrap();
        let removals = vec![("a.md".to_owned(), tip.content_id("a.md").unwrap().to_owned())];
        Change { removals, ..change("b.md", "b", Replace) }
    };
    assert!(is_commit(site.publish(&change("a.md", "one", Replace)).await));
    let stale = removal().await;
    assert!(is_commit(site.publish(&change("a.md", "two", Replace)).await));
    assert_eq!(site.publish(&stale).await.unwrap(), Outcome::PathTaken("a.md".into()));
    assert!(is_commit(site.publish(&removal().await).await));
    assert_eq!(site.files("main"), ["b.md"]);
}
