use guildhall_tests::{FakeModel, Gate, Redis, Reply, Site, Stack, eventually, json, project};

use super::lifecycle::up;

#[tokio::test]
async fn a_backup_of_a_busy_stack_restores_sessions_files_tokens_and_the_turn_in_hand() {
    let old = Stack::with(json!({})).file("workspaces/ada/메모/할 일.md", "ship it").start().await;
    old.say("ada", "my cat is Nabi").await;
    old.cli(&["token", "create", "mina"]).await.ok();
    old.model.script([Reply::text("never").held(&Gate::new())]);
    let body = json!({ "model": "ada", "user": "jay", "messages": [{ "role": "user", "content": "unfinished" }] });
    let _waiting = tokio::spawn(old.completion(&body).send());
    old.model.wait_requests(2).await;
    let file = old.path("../all.tar").display().to_string();
    old.cli(&["backup", &file]).await.ok();
    assert_eq!(old.cli(&["backup", &file]).await.code, 1);
    assert!(old.cli(&["restore", &file, "--replace"]).await.stderr.contains("services are running"));
    old.kill("up");

    // Onto an empty home, with a Redis of the same version.
    let redis = Redis::start().await;
    let new = Site::new().env("GUILDHALL_REDIS_URL", &redis.url());
    new.cli(&["restore", &file]).await.ok();
    assert_eq!(new.read("workspaces/ada/메모/할 일.md"), "ship it");
    let _up = up(&new).await;
    assert_eq!(old.model.wait_requests(3).await[2].last_user_text(), "unfinished");
    new.cli(&["chat", "ada", "and?"]).await.ok();
    assert!(old.model.last_request().contains("Nabi"));
    assert!(new.cli(&["token", "list"]).await.stdout.contains("mina"));
    eventually("the audit log to verify", async || new.cli(&["audit", "verify"]).await.code == 0).await;
}

#[tokio::test]
async fn restore_replaces_nothing_unasked_and_keeps_what_it_replaces() {
    let site = Stack::with(json!({})).file("workspaces/ada/SOUL.md", "first").offline();
    site.cli(&["backup", "first.tar"]).await.ok();
    site.write("workspaces/ada/SOUL.md", "second");
    site.write("workspaces/ada/later.md", "later");
    let whole = std::fs::read(site.path("../first.tar")).unwrap();
    site.write("../cut.tar", &whole[..whole.len() - 2048]);
    assert_eq!(site.cli(&["restore", "cut.tar", "--replace"]).await.code, 2);
    let changed = whole.windows(6).position(|bytes| bytes == b"first\0").unwrap();
    site.write("../changed.tar", [&whole[..changed], b"F", &whole[changed + 1..]].concat());
    assert!(site.cli(&["restore", "changed.tar", "--replace"]).await.stderr.contains("checksum"));
    assert_eq!(site.cli(&["restore", "first.tar"]).await.code, 1);
    assert_eq!(site.read("workspaces/ada/SOUL.md"), "second");

    let restored = site.cli(&["restore", "first.tar", "--replace", "--json"]).await.ok().json();
    assert!(site.read("workspaces/ada/SOUL.md") == "first" && !site.path("workspaces/ada/later.md").exists());
    site.cli(&["restore", restored["replaced"].as_str().unwrap(), "--replace"]).await.ok();
    assert_eq!(site.read("workspaces/ada/later.md"), "later");
}

#[tokio::test]
async fn a_backup_has_rooms_folders_and_commands_homes_with_their_links_but_not_what_is_disposable() {
    let at = |name: &str| format!("workspaces/ada/audiences/.commands/owner/{name}");
    let kept = ["workspaces/.rooms/room.discord.1/tmp/a.md".to_owned(), at("home/tmp/a"), at("home/venv/lib/a.py")];
    let left_out = ["tmp/a", "processes/a", "browser/a", "home/.cache/a"].map(at);
    let links = [("home/venv/lib64", "lib"), ("home/venv/python", "/usr/bin/python3"), ("home/venv/gone", "nowhere")];
    let site = Stack::with(json!({})).offline();
    kept.iter().chain(&left_out).for_each(|path| drop(site.write(path, "text")));
    links.iter().for_each(|(link, target)| std::os::unix::fs::symlink(target, site.path(&at(link))).unwrap());
    site.cli(&["backup", "all.tar"]).await.ok();

    left_out.iter().for_each(|path| std::fs::remove_file(site.path(path)).unwrap());
    std::fs::remove_file(site.path(&at("home/venv/lib64"))).unwrap();
    kept.iter().chain([&at("home/venv/lib64/b.py")]).for_each(|path| drop(site.write(path, "later")));
    site.cli(&["restore", "all.tar", "--replace"]).await.ok();
    assert!(kept.iter().all(|path| site.read(path) == "text") && !left_out.iter().any(|path| site.path(path).exists()));
    for (link, target) in links {
        assert_eq!(site.path(&at(link)).read_link().unwrap().to_str(), Some(target));
    }
}

#[tokio::test]
async fn what_the_first_version_stored_opens_whole() {
    let (model, redis) = (FakeModel::start(), Redis::start().await);
    let site = Site::new().env("GUILDHALL_REDIS_URL", &redis.url()).env("FAKE_MODEL_URL", &model.url());
    site.cli(&["restore", project("tests/data/format-1.tar").to_str().unwrap()]).await.ok();
    let _up = up(&site).await;
    let head = "6:21084683b30a2b6b8f06e434881af362cffb5bda482ba5255d8a38088c800f50";
    let records: [(&[&str], &str); 8] = [
        (&["explain", "api:ab20e8d421144ec980b688330c987446"], "ada"),
        (&["sessions", "show", "agent:ada:api:default:direct:operator"], "my cat is 나비"),
        (&["memory", "search", "배포"], "배포는 금요일이다"),
        (&["approvals", "show", "JR4TWZ"], "Wrote plan.md"),
        (&["audit", "verify", "--head", head, "--json"], "\"whole\":true"),
        (&["token", "list"], "mina"),
        (&["cron", "list"], "2099-01-01T00:00:00Z"),
        (&["config", "diff", "1", "2"], "api:jay"),
    ];
    for (command, kept) in records {
        let shown = site.cli(command).await;
        assert!(shown.code == 0 && shown.stdout.contains(kept), "{command:?} gave {shown:?}");
    }
    site.cli(&["chat", "ada", "and?"]).await.ok();
    assert!(model.last_request().contains("나비"));
}
