//! Pushing to the site's repository.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};

use super::*;

#[tokio::test]
async fn exactly_the_approved_text_is_committed_with_its_images_and_json_ld() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    commit_by_hand(&hall, "README.md", "The site");
    let text = format!("\u{feff}{ENGLISH}\n![Parts](assets/parts.png)\n")
        .replace('\n', "\r\n")
        .replace("title: How", "title: </script> How");
    hall.write("drafts/assets/parts.png", "picture");
    hall.submit("ann", &text, &[]).await.ok();
    hall.write("drafts/article.md", "Changed after it was submitted.");
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "published").await;

    assert_eq!(hall.published(PATH), text);
    assert_eq!(hall.published(&PATH.replace("index.md", "assets/parts.png")), "picture");
    assert_eq!(hall.published("README.md"), "The site");
    let json_ld = hall.published(&PATH.replace(".md", ".jsonld"));
    let described: Value = serde_json::from_str(&json_ld).unwrap();
    assert!(!json_ld.contains("</script>") && described["headline"].as_str().unwrap().starts_with("</script> How"));
    let facts = json!([described["@type"], described["author"]["name"], described["datePublished"], described["url"]]);
    assert_eq!(facts, json!(["Article", "ann", "2026-12-31", "https://blog.example/en/deliver-a-long-answer-once"]));
    let is_logged = |log: String| ["publication", "approved", "api:ann"].iter().all(|entry| log.contains(entry));
    eventually("the audit log", async || is_logged(hall.cli(&["audit", "list", "--json"]).await.stdout)).await;
}

#[tokio::test]
async fn a_file_that_is_someone_elses_is_never_replaced() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    hall.submit("ann", ENGLISH, &[]).await.ok();
    commit_by_hand(&hall, PATH, "Written meanwhile");
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "returned").await;
    assert_eq!((hall.published(PATH).as_str(), hall.balance("ann").await), ("Written meanwhile", json!(0)));

    hall.submit("ann", &variant("mine"), &["--resubmit", FIRST]).await.ok();
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "published").await;
    let theirs = variant("mine") + "Bob's words.";
    assert!(hall.submit("bob", &theirs, &[]).await.stderr.contains("belongs to another member"));
    assert!(hall.submit("bob", &variant("../../escape"), &[]).await.stdout.contains("`slug` may have only"));

    let longer = format!("{}{}Ann's words.", variant("mine"), "She has a good deal more to say. ".repeat(8));
    assert!(hall.submit("ann", &longer, &[]).await.ok().stdout.contains("SUB-003 has the same slug as SUB-001"));
    hall.approve("SUB-003").await;
    hall.until_stage("SUB-003", "published").await;
    assert!(hall.published("content/en/mine/index.md").ends_with("Ann's words."));
    assert_eq!(hall.balance("ann").await, 145);
}

#[tokio::test]
async fn a_rejected_push_pays_nothing_and_is_made_once_it_can_be() {
    let hall = Hall::without_chat(template(json!({}), json!({}))).await;
    script(&hall, "site.git/hooks/pre-receive", "echo the branch is locked; exit 1");
    hall.submit("ann", ENGLISH, &[]).await.ok();
    hall.approve(FIRST).await;
    hall.until(FIRST, |status| status["publication"]["failure"].as_str().is_some_and(|why| why.contains("locked")))
        .await;
    assert_eq!((hall.commits(), hall.balance("ann").await), (0, json!(0)));

    fs::remove_file(hall.path("site.git/hooks/pre-receive")).unwrap();
    commit_by_hand(&hall, "README.md", "Meanwhile");
    hall.guild(&["retry", FIRST]).await.ok();
    hall.until_stage(FIRST, "published").await;
    assert_eq!((hall.commits(), hall.balance("ann").await), (2, json!(145)));
}

#[tokio::test]
async fn a_push_that_landed_as_the_service_died_is_not_made_again() {
    let hall = Hall::without_chat(template(json!({}), json!({})).split()).await;
    script(
        &hall,
        "site.git/hooks/post-receive",
        "touch landed; for _ in $(seq 900); do [ -e landed ] || exit; sleep 0.1; done",
    );
    hall.submit("ann", ENGLISH, &[]).await.ok();
    hall.approve(FIRST).await;
    eventually("the push to land", async || hall.path("site.git/landed").exists()).await;
    hall.kill("workflow");
    for file in ["site.git/landed", "site.git/hooks/post-receive"] {
        fs::remove_file(hall.path(file)).unwrap();
    }
    let landed = git(&hall.repository(), &["rev-parse", "main"]);
    commit_by_hand(&hall, "README.md", "Meanwhile");
    hall.spawn("workflow").await;

    let status = hall.until_stage(FIRST, "published").await;
    assert_eq!(status["publication"]["commit"], landed.trim());
    assert_eq!((hall.commits(), hall.balance("ann").await), (2, json!(145)));
}

/// Git's own HTTP server, behind a login.
async fn serve_git(
    root: &Path,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, HeaderMap, Vec<u8>) {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap());
    // x-access-token:site-secret
    if header("authorization") != "Basic eC1hY2Nlc3MtdG9rZW46c2l0ZS1zZWNyZXQ=" {
        return (StatusCode::UNAUTHORIZED, HeaderMap::new(), Vec::new());
    }
    let mut backend = Command::new("git");
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", root).stdin(Stdio::piped()).stdout(Stdio::piped()).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "guild"),
        ("REQUEST_METHOD", method.as_str()),
        ("PATH_INFO", uri.path()),
        ("QUERY_STRING", uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ]);
    let mut backend = backend.spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&body).unwrap();
    let answer = backend.wait_with_output().unwrap().stdout;
    let (head, body) = answer.split_at(answer.windows(4).position(|gap| gap == b"\r\n\r\n").unwrap() + 4);
    let lines = str::from_utf8(head).unwrap().lines().filter_map(|line| line.split_once(": "));
    (
        StatusCode::OK,
        lines.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect(),
        body.to_vec(),
    )
}

#[tokio::test]
async fn it_pushes_over_http_with_a_token_to_the_configured_branch_and_path() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let repository = format!("http://{}/site.git", listener.local_addr().unwrap());
    let publish =
        json!({"repository": repository, "token": "${SITE_TOKEN}", "branch": "live", "path": "posts/{slug}.md"});
    let builder = template(json!({"publish": publish}), json!({})).env("SITE_TOKEN", "site-secret");
    let root = builder.site.path("");
    let serve = move |method, uri, headers, body| async move { serve_git(&root, method, uri, headers, body).await };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    let hall = Hall::without_chat(builder).await;
    commit_by_hand(&hall, "README.md", "The site");
    hall.submit("ann", &variant("web"), &[]).await.ok();
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "published").await;
    let files = git(&hall.repository(), &["ls-tree", "-r", "--name-only", "live"]);
    assert_eq!(files, "README.md\nposts/web.jsonld\nposts/web.md\n");
    assert!(!hall.logs().contains("site-secret"));
}

#[tokio::test]
async fn it_pushes_through_ssh_with_the_configured_key() {
    let publish = json!({"repository": "git@site.invalid:site.git", "sshKey": "keys/deploy key"});
    let builder = template(json!({"publish": publish}), json!({}));
    let home = builder.site.path("").display().to_string();
    // Stands in for ssh: it notes its arguments, and runs the last one here.
    script(
        &builder.site,
        "bin/ssh",
        &format!("cd '{home}'; printf '%s\\n' \"$@\" >ssh.log; for last; do :; done; exec sh -c \"$last\""),
    );
    let hall = Hall::without_chat(builder.env("PATH", &format!("{home}/bin:{}", std::env::var("PATH").unwrap()))).await;
    hall.submit("ann", ENGLISH, &[]).await.ok();
    hall.approve(FIRST).await;
    hall.until_stage(FIRST, "published").await;
    assert_eq!(hall.published(PATH), ENGLISH);
    assert!(hall.read("ssh.log").contains(&format!("-i\n{home}/keys/deploy key\n")));
}
