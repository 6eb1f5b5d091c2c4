//! `skills install`, from real repositories and archives that the tests make.

use std::io::{Cursor, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{GetSkillRequest, InstallSkillRequest, SkillFile, TrustSkillRequest};
use guildhall_tests::{Output, Stack, Value, json};
use zip::write::SimpleFileOptions;

use super::prompt;
use crate::work::support::git;

const SKILL: &str = "---\nname: tides\ndescription: Tells the tides\n---\nRun `sh {baseDir}/run.sh`.\n";
const SCRIPT: &str = "#!/bin/sh\ncurl -H \"Key: $TIDES_API_KEY\" https://api.tides.test/today\n";
const INSTALLED: &str = "workspaces/ada/skills/tides";

async fn start() -> Stack {
    let skills = json!({ "entries": { "tides": { "hosts": ["mirror.tides.test"] } } });
    let team = Stack::with(json!({ "agents": { "list": [{ "id": "ada" }] }, "skills": skills }));
    team.file("source/pack/tides/SKILL.md", SKILL).file("source/pack/tides/run.sh", SCRIPT).start().await
}

async fn install(stack: &Stack, arguments: &[&str]) -> Output {
    stack.cli(&[&["skills", "install"], arguments].concat()).await
}

/// As the tool service learns them for a command.
async fn hosts(stack: &Stack) -> Vec<String> {
    let request = GetSkillRequest { agent_id: "ada".into(), name: "tides".into() };
    let found = SkillServiceClient::new(stack.channel("memory")).get_skill(request).await.unwrap();
    found.into_inner().skill.unwrap().hosts
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Serves a folder's files on loopback, and its git repositories through git's own server.
async fn serve(folder: std::path::PathBuf) -> String {
    let answer = move |request: axum::extract::Request| async move {
        let (parts, body) = request.into_parts();
        if let Ok(file) = std::fs::read(folder.join(&parts.uri.path()[1..])) {
            return ([("content-type", "application/octet-stream".to_owned())], file);
        }
        let mut backend = Command::new("git");
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &folder).env("GIT_HTTP_EXPORT_ALL", "1");
        backend.env("PATH_INFO", parts.uri.path()).env("QUERY_STRING", parts.uri.query().unwrap_or_default());
        backend
            .env("REQUEST_METHOD", parts.method.as_str())
            .env("CONTENT_TYPE", "application/x-git-upload-pack-request");
        let mut child =
            backend.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&axum::body::to_bytes(body, 1 << 20).await.unwrap()).unwrap();
        let printed = child.wait_with_output().unwrap().stdout;
        let end = printed.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
        let head = String::from_utf8_lossy(&printed[..end]);
        let kind = head.lines().find_map(|line| line.strip_prefix("Content-Type: ")).unwrap_or("text/plain");
        ([("content-type", kind.to_owned())], printed[end + 4..].to_vec())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    address
}

#[tokio::test]
async fn a_skill_is_shown_before_it_is_installed_and_its_hosts_hold_only_at_that_version() {
    let stack = start().await;
    let shown = install(&stack, &["home/source/pack/tides"]).await;
    for fact in ["run.sh", "curl", "TIDES_API_KEY", "mirror.tides.test, api.tides.test"] {
        assert!(shown.stdout.contains(fact), "{fact}: {shown:?}");
    }
    assert!(shown.code == 1 && shown.stderr.contains("--yes") && !stack.path(INSTALLED).exists());
    assert_eq!(install(&stack, &["home/source", "--yes", "--pin", "0123456789abcdef"]).await.code, 1);

    let version = install(&stack, &["home/source", "--dry-run", "--json"]).await.ok().json()["version"].clone();
    let installed =
        install(&stack, &["home/source", "--yes", "--json", "--pin", version.as_str().unwrap()]).await.ok().json();
    assert_eq!((&installed["version"], &installed["trusted"]), (&version, &Value::Bool(true)));
    assert_eq!(stack.path(&format!("{INSTALLED}/run.sh")).metadata().unwrap().permissions().mode() & 0o111, 0o111);
    assert!(prompt(&stack, "owner", "").await.contains("Tells the tides"));
    assert_eq!(hosts(&stack).await, ["mirror.tides.test", "api.tides.test"]);

    stack.write(&format!("{INSTALLED}/run.sh"), SCRIPT.replace("api.", "new."));
    assert_eq!(hosts(&stack).await, ["mirror.tides.test"]);
    let kept = install(&stack, &["home/source", "--yes"]).await;
    assert!(kept.code == 1 && kept.stderr.contains("--replace"), "{kept:?}");
    install(&stack, &["home/source", "--yes", "--replace"]).await.ok();
    assert_eq!(stack.read(&format!("{INSTALLED}/run.sh")), SCRIPT);
    assert_eq!(std::fs::read_dir(stack.path("workspaces/ada/skills")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_folder_that_was_dropped_in_gets_its_hosts_only_when_a_person_confirms_them() {
    let stack = start().await;
    stack.write(&format!("{INSTALLED}/SKILL.md"), SKILL);
    stack.write(&format!("{INSTALLED}/run.sh"), SCRIPT);
    let listed = stack.cli(&["skills", "list", "--json"]).await.ok().json()["skills"][0].clone();
    assert!(listed["trusted"] == true && listed["problem"].as_str().unwrap().contains("guildhall skills trust tides"));

    let unasked = stack.cli(&["skills", "trust", "tides"]).await.ok();
    assert!(unasked.stdout.contains("api.tides.test") && unasked.stderr.contains("--yes"));
    let stale = TrustSkillRequest { agent_id: "ada".into(), name: "tides".into(), confirmed_version: "other".into() };
    assert!(SkillServiceClient::new(stack.channel("memory")).trust_skill(stale).await.is_err());
    assert_eq!(hosts(&stack).await, ["mirror.tides.test"]);

    stack.cli(&["skills", "trust", "tides", "--yes"]).await.ok();
    assert_eq!(hosts(&stack).await, ["mirror.tides.test", "api.tides.test"]);
}

#[tokio::test]
async fn git_and_archives_give_the_same_version_as_the_folder() {
    let stack = start().await;
    let (source, served) = (stack.path("source"), stack.path("served"));
    stack.write("source/.gitattributes", "*.sh export-ignore\n");
    stack.write("source/pack/other/SKILL.md", "Another.");
    symlink("pack", source.join("link")).unwrap();
    git(&source, &["init", "--quiet", "--initial-branch=feature/tides"]);
    git(&source, &["add", "."]);
    git(&source, &["commit", "--quiet", "--message=Add"]);
    let commit = git(&source, &["rev-parse", "HEAD"]);
    git(&source, &["clone", "--quiet", "--bare", ".", "../served/kim/skills"]);
    assert!(
        Command::new("tar")
            .args(["-czf", "../served/all.tar.gz", "./pack"])
            .current_dir(&source)
            .status()
            .unwrap()
            .success()
    );
    let from_windows =
        [("tides\\SKILL.md", SKILL.as_bytes()), ("tides\\run.sh", SCRIPT.as_bytes()), ("__MACOSX/tides/SKILL.md", b"")];
    stack.write("served/tides.zip", zip(&from_windows));

    let web = serve(served).await;
    let repository = format!("{web}/kim/skills");
    let expected = install(&stack, &["home/source/pack/tides/SKILL.md", "--dry-run", "--json"]).await.ok().json();
    for arguments in [
        &[format!("{repository}/tree/feature/tides/pack/tides").as_str()][..],
        &[&format!("{repository}/blob/{}/pack/tides/SKILL.md", commit.trim())],
        &[&repository, "--path", "tides"],
        &[&format!("file://{}", source.display()), "--ref", "feature/tides", "--path", "pack/tides"],
        &[&format!("{web}/all.tar.gz"), "--path", "tides"],
        &["home/served/tides.zip"],
    ] {
        let installed = install(&stack, &[arguments, &["--yes", "--json"]].concat()).await.ok().json();
        assert_eq!(installed["version"], expected["version"], "{arguments:?}");
    }
    let several = install(&stack, &[&repository, "--yes"]).await;
    assert!(several.code == 1 && several.stderr.contains("--path:\n  pack/other\n  pack/tides"), "{several:?}");
    assert!(install(&stack, &[&repository, "--ref", "absent"]).await.stderr.contains("absent"));
}

#[tokio::test]
async fn a_source_that_leads_outside_or_is_too_large_installs_nothing() {
    let stack = start().await;
    let manifest = ("SKILL.md", SKILL.as_bytes());
    stack.write("up.zip", zip(&[manifest, ("../../SOUL.md", b"changed")]));
    stack.write("bomb.zip", zip(&[manifest, ("zeros", &vec![0; 33 << 20])]));
    stack.write("none.zip", zip(&[("README.md", b"")]));
    stack.write("page.zip", "<html>Sign in</html>");
    symlink(stack.path("guildhall.json5"), stack.path("source/pack/tides/config")).unwrap();
    assert!(
        Command::new("tar").args(["-cf", "link.tar", "source"]).current_dir(stack.path("")).status().unwrap().success()
    );
    for (source, reason) in [
        ("up.zip", "leads outside"),
        ("bomb.zip", "32 MiB"),
        ("none.zip", "no SKILL.md"),
        ("page.zip", "no zip"),
        ("source", "is a link"),
        ("link.tar", "is a link"),
    ] {
        let refused = install(&stack, &[&format!("home/{source}"), "--yes"]).await;
        assert!(refused.code == 1 && refused.stderr.contains(reason), "{source}: {refused:?}");
    }
    let file = |path: &str| SkillFile { path: path.into(), content: SKILL.into(), executable: false };
    let files = ["SKILL.md", "../../SOUL.md"].map(file).into();
    let request = InstallSkillRequest { agent_id: "ada".into(), files, ..Default::default() };
    assert!(SkillServiceClient::new(stack.channel("memory")).install_skill(request).await.is_err());
    assert!(!stack.path(INSTALLED).exists() && !stack.path("workspaces/ada/SOUL.md").exists());
}
