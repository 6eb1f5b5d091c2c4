//! Documents, pictures and recordings, through `read`, `web_fetch` and a chat.

use base64::Engine;
use guildhall_proto::common::ToolStatus;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::samples::{self, pdf, photo};
use guildhall_tests::{Stack, StackBuilder, json};

use super::{Expect, Server, call, full, response};

const AMOUNT: &str = "청구 금액은 731,000원입니다";

#[tokio::test]
async fn each_kind_of_document_is_read_from_a_file_and_from_the_web() {
    let server =
        Server::start(|path| response(200, ("content-type", "application/octet-stream"), samples::file(&path[1..])))
            .await;
    let stack = Stack::with(full(json!({ "web": { "fetch": { "allowHosts": [server.host()] } } }))).start().await;
    for name in ["report.pdf", "report.docx", "report.xlsx", "report.pptx", "report.hwpx", "report.cp949.csv"] {
        stack.write(&format!("workspaces/ada/{name}"), samples::file(name));
        call(&stack, "read", json!({ "path": name })).await.is(ToolStatus::Ok, AMOUNT);
        call(&stack, "web_fetch", json!({ "url": server.url(&format!("/{name}")) })).await.is(ToolStatus::Ok, AMOUNT);
    }
}

#[tokio::test]
async fn a_page_whose_charset_is_only_in_its_html_is_read_in_it() {
    let html = [b"<meta charset=euc-kr><title>t</title><p>", &*samples::file("report.cp949.csv")].concat();
    let server = Server::start(move |_| response(200, ("content-type", "text/html"), html.clone())).await;
    let stack = Stack::with(full(json!({ "web": { "fetch": { "allowHosts": [server.host()] } } }))).start().await;
    call(&stack, "web_fetch", json!({ "url": server.url("/") })).await.is(ToolStatus::Ok, AMOUNT);
}

#[tokio::test]
async fn a_pdf_is_read_from_a_page_and_a_scan_or_a_damaged_file_is_named() {
    let pages: Vec<String> = (1..=300).map(|number| format!("This is sheet {number}.\n").repeat(40)).collect();
    let team = Stack::with(json!({}))
        .file("workspaces/ada/long.pdf", pdf(&pages))
        .file("workspaces/ada/scan.pdf", samples::file("scan.pdf"))
        .file("workspaces/ada/cut.docx", &samples::file("report.docx")[..900]);
    let stack = team.start().await;
    let page = call(&stack, "read", json!({ "path": "long.pdf", "page": 250 })).await;
    assert!(!page.is(ToolStatus::Ok, "[page 250 of 300]\nThis is sheet 250.").contains("sheet 249"));
    call(&stack, "read", json!({ "path": "long.pdf", "page": 301 }))
        .await
        .is(ToolStatus::Failed, "there are 300 pages");
    call(&stack, "read", json!({ "path": "scan.pdf" })).await.is(ToolStatus::Ok, "This PDF is a scan");
    call(&stack, "read", json!({ "path": "cut.docx" })).await.is(ToolStatus::Failed, "cut.docx can't be read");
}

async fn in_chat(
    mut config: guildhall_tests::Value,
    more: impl FnOnce(StackBuilder) -> StackBuilder,
) -> (FakeChat, Stack) {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    config["channels"] = chat.channels(json!({}));
    let stack = more(Stack::with(config)).start().await;
    (chat, stack)
}

#[tokio::test]
async fn a_large_photo_is_shrunk_and_can_be_asked_about_later_and_a_broken_one_is_named() {
    let (chat, stack) = in_chat(json!({}), |team| team).await;
    chat.say("jay", "what is this?").dm("ada").file("wide.jpg", photo(3136, 200, 7)).send();
    chat.wait_posts(1).await;
    chat.say("jay", "and this?").dm("ada").file("cut.jpg", &photo(64, 64, 7)[..30]).send();
    chat.wait_posts(2).await;
    let request = stack.model.last_request();
    let [url] = request.pictures()[..] else { panic!("{:?}", request.texts()) };
    let sent = base64::engine::general_purpose::STANDARD.decode(url.split_once(',').unwrap().1).unwrap();
    assert_eq!(image::load_from_memory(&sent).unwrap().into_rgb8().dimensions(), (1568, 100));
    assert!(request.last_user_text().contains("it is damaged"), "{}", request.last_user_text());
}

fn local_speech() -> guildhall_tests::Value {
    json!({ "agents": { "defaults": { "transcriptionModel": "local" } } })
}

#[tokio::test]
async fn a_voice_note_that_no_model_can_hear_is_answered_with_the_cause() {
    let hub = Server::start(|_| response(503, ("content-type", "text/plain"), "down")).await;
    let (chat, stack) = in_chat(local_speech(), |team| team.env("HF_ENDPOINT", &hub.url(""))).await;
    assert!(hub.seen().is_empty());
    chat.say("jay", "").dm("ada").voice(samples::file("speech.en.ogg")).send();
    chat.wait_posts(1).await;
    assert!(stack.model.last_request().contains("the speech model could not be downloaded"));
    assert!(hub.seen()[0].target.starts_with("/openai/whisper-small/"));
}

#[tokio::test]
#[ignore = "downloads Whisper"]
async fn model_whisper_is_fetched_at_first_need_and_hears_a_voice_note() {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_default();
    let (chat, stack) = in_chat(local_speech(), |team| team.env("HF_ENDPOINT", &hub)).await;
    chat.say("jay", "").dm("ada").voice(samples::file("speech.en.ogg")).send();
    // A gigabyte is downloaded first, and a debug build is slow.
    for _ in 0..900 {
        tokio::time::sleep(std::time::Duration::from_secs(stack.model.requests().is_empty().into())).await;
    }
    let heard = stack.model.last_request().last_user_text().to_lowercase();
    assert!(heard.contains("good morning") && heard.contains("train station"), "{heard}");
}

#[tokio::test]
async fn stop_ends_a_turn_that_waits_for_the_speech_model() {
    let hub = Server::start(|_| None).await;
    let (chat, stack) = in_chat(local_speech(), |team| team.env("HF_ENDPOINT", &hub.url(""))).await;
    chat.say("jay", "").dm("ada").voice(samples::file("speech.en.ogg")).send();
    guildhall_tests::eventually("the download to begin", async || !hub.seen().is_empty()).await;
    chat.say("jay", "/stop").dm("ada").send();
    chat.say("jay", "never mind").dm("ada").send();
    chat.wait_post(|post| post.text == "ok").await;
    assert_eq!(stack.model.requests().len(), 1);
}
