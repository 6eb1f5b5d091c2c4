//! The gateway's calls that both chats stand on.

use guildhall_proto::common::TurnStatus;
use guildhall_proto::gateway::chat_entry::Content;
use guildhall_proto::gateway::gateway_service_client::GatewayServiceClient;
use guildhall_proto::gateway::*;
use guildhall_tests::{Channel, Reply, Stack, TOKEN, eventually, json, key, samples};
use tonic::{Code, Status};

use super::{asking_to_write, chat_token, fire_reminder, setting_a_reminder, team};

/// A token's holder, in one conversation with Ada.
struct Person(GatewayServiceClient<Channel>, ConversationName);

impl Person {
    fn new(stack: &Stack, token: &str, conversation: &str) -> Self {
        let name =
            ConversationName { agent_id: "ada".into(), conversation_id: conversation.into(), user: String::new() };
        Self(GatewayServiceClient::new(stack.channel_as("gateway", token)), name)
    }

    async fn send(&self, text: &str, files: Vec<File>) -> Result<String, Status> {
        let ConversationName { agent_id, conversation_id, user } = self.1.clone();
        let request =
            SendRequest { agent_id, conversation_id, user, text: text.into(), files, ..SendRequest::default() };
        Ok(self.0.clone().send(request).await?.into_inner().result.unwrap().text)
    }

    async fn say(&self, text: &str) -> String {
        self.send(text, Vec::new()).await.unwrap()
    }

    async fn read(&self, page_token: &str) -> Result<GetConversationResponse, Status> {
        let request = GetConversationRequest {
            conversation: Some(self.1.clone()),
            page_token: page_token.into(),
            ..Default::default()
        };
        Ok(self.0.clone().get_conversation(request).await?.into_inner())
    }

    async fn contents(&self) -> Vec<Content> {
        self.read("").await.unwrap().entries.into_iter().filter_map(|entry| entry.content).collect()
    }

    /// The conversation's end, once its last entry holds this text.
    async fn lines_until(&self, text: &str) -> Vec<String> {
        let look = async || {
            Some(lines(self.read("").await.unwrap())).filter(|it| it.last().is_some_and(|it| it.contains(text)))
        };
        eventually(text, look).await
    }

    async fn titles(&self) -> Vec<String> {
        let listed = self.0.clone().list_conversations(ListConversationsRequest::default()).await.unwrap();
        listed.into_inner().conversations.into_iter().map(|it| it.title).collect()
    }

    async fn files(&self) -> Vec<ChatFile> {
        let files = |content| match content {
            Content::Message(message) => message.files,
            Content::Reply(reply) => reply.files,
            Content::Approval(_) => Vec::new(),
        };
        self.contents().await.into_iter().flat_map(files).collect()
    }

    async fn fetch(&self, file: &ChatFile) -> Result<Vec<u8>, Code> {
        let request = GetConversationFileRequest { conversation: Some(self.1.clone()), file: Some(file.clone()) };
        self.0
            .clone()
            .get_conversation_file(request)
            .await
            .map(|it| it.into_inner().content)
            .map_err(|status| status.code())
    }
}

/// Each entry's first line.
fn lines(page: GetConversationResponse) -> Vec<String> {
    let line = |content| match content {
        Content::Message(message) => format!("> {}", message.text),
        Content::Reply(reply) => reply.text.lines().next().unwrap_or_default().to_owned(),
        Content::Approval(approval) => format!("{} {:?}", approval.tool, approval.state()),
    };
    page.entries.into_iter().filter_map(|entry| entry.content).map(line).collect()
}

async fn keys(stack: &Stack, pattern: &str) -> Vec<String> {
    redis::Cmd::keys(key(pattern)).query_async(&mut stack.redis.connection().await).await.unwrap()
}

#[tokio::test]
async fn each_person_has_their_own_conversations_and_is_forgotten_with_them() {
    let stack = team().start().await;
    stack.model.respond(|_| Reply::text("Noted."));
    let (mina_token, kim_token) = (chat_token(&stack, "mina").await, chat_token(&stack, "kim").await);
    let [owner, mina, kim] = [TOKEN, &mina_token, &kim_token].map(|token| Person::new(&stack, token, "trip"));
    owner.say("The owner's secret").await;
    mina.say("제주도  여행\n계획").await;
    mina.say("And the hotel?").await;
    Person::new(&stack, &mina_token, "main").say("Another matter").await;
    assert!(!stack.model.last_request().contains("hotel"), "a new conversation starts afresh");

    assert_eq!(mina.titles().await, ["Another matter", "제주도 여행 계획"]);
    assert_eq!(lines(mina.read("").await.unwrap()), ["> 제주도  여행\n계획", "Noted.", "> And the hotel?", "Noted."]);
    assert_eq!((owner.titles().await, kim.titles().await), (vec!["The owner's secret".to_owned()], Vec::new()));
    assert_eq!(kim.contents().await, []);
    let posing = Person(kim.0.clone(), ConversationName { user: "mina".into(), ..kim.1.clone() });
    assert_eq!(posing.read("").await.unwrap_err().code(), Code::PermissionDenied);
    let namesake = Person(owner.0.clone(), ConversationName { user: "operator".into(), ..owner.1.clone() });
    assert_eq!(namesake.contents().await, []);
    for id in ["a:direct:b", "x|owner", &"x".repeat(65)] {
        let odd = Person::new(&stack, &kim_token, id);
        let codes = [odd.read("").await.unwrap_err().code(), odd.send("hi", Vec::new()).await.unwrap_err().code()];
        assert_eq!(codes, [Code::InvalidArgument; 2], "{id}");
    }

    assert!(!keys(&stack, "chat*mina").await.is_empty());
    stack.cli(&["memory", "forget", "api:mina"]).await.ok();
    assert_eq!(keys(&stack, "chat*mina").await, [""; 0]);
    assert_eq!((mina.titles().await.len(), mina.contents().await.len(), owner.titles().await.len()), (0, 0, 1));
}

#[tokio::test]
async fn only_the_files_that_a_conversation_shows_are_given_even_after_their_turns_have_gone() {
    let stack =
        team().file("workspaces/ada/plan.md", "The plan").file("workspaces/ada/other.md", "Other").start().await;
    let (owner, photo) = (Person::new(&stack, TOKEN, "main"), samples::photo(40, 30, 90));
    stack.model.script([Reply::text("Here it is.\nMEDIA:plan.md")]);
    let sent = File { name: "사진".into(), content: photo.clone(), media_type: String::new() };
    assert_eq!(owner.send("Look", vec![sent]).await.unwrap(), "Here it is.");
    assert_eq!(stack.model.last_request().pictures().len(), 1, "its bytes say that it is a picture");
    let kim = Person::new(&stack, &chat_token(&stack, "kim").await, "main");

    for _with_and_without_the_turns_record in 0..2 {
        let [attached, handed] = owner.files().await.try_into().unwrap();
        assert_eq!((attached.name.as_str(), attached.is_picture, handed.is_picture), ("사진", true, false));
        assert_eq!(
            (owner.fetch(&attached).await, owner.fetch(&handed).await),
            (Ok(photo.clone()), Ok(b"The plan".into()))
        );
        assert_eq!(owner.fetch(&ChatFile { path: "other.md".into(), ..handed.clone() }).await, Err(Code::NotFound));
        assert_eq!([kim.fetch(&attached).await, kim.fetch(&handed).await], [Err(Code::NotFound), Err(Code::NotFound)]);
        assert_eq!(lines(owner.read("").await.unwrap()), ["> Look", "Here it is."]);
        for record in keys(&stack, "turn:*").await {
            redis::Cmd::del(record).exec_async(&mut stack.redis.connection().await).await.unwrap();
        }
    }
}

#[tokio::test]
async fn what_comes_later_is_shown_without_what_code_or_a_teammate_told_the_model() {
    let stack = team().split().start().await;
    let owner = Person::new(&stack, TOKEN, "main");
    stack.model.script(setting_a_reminder());
    owner.say("Remind me").await;
    fire_reminder(&stack).await;
    assert_eq!(owner.lines_until("tea").await, ["> Remind me", "I will remind you.", "Time for **tea**."]);

    stack.model.respond(|request| match request.last_user_text() {
        text if text.contains("Bo's own words") => Reply::text("Bo says 42."),
        text if text.contains("For Bo alone") => Reply::text("Bo's own words"),
        _ if !request.tool_results().is_empty() => Reply::text("I have asked Bo."),
        _ => Reply::call("sessions_send", json!({ "agentId": "bo", "message": "For Bo alone" })),
    });
    owner.say("Ask Bo").await;
    assert_eq!(owner.lines_until("42").await[3..], ["> Ask Bo", "I have asked Bo.", "Bo says 42."]);
    let with_bo = Person(owner.0.clone(), ConversationName { agent_id: "bo".into(), ..owner.1.clone() });
    assert_eq!(with_bo.contents().await, []);
}

#[tokio::test]
async fn somebody_who_is_no_owner_sees_that_a_call_waits_and_then_its_sequel_but_cannot_decide() {
    let stack = team().start().await;
    let kim = Person::new(&stack, &chat_token(&stack, "kim").await, "main");
    stack.model.script(asking_to_write());
    kim.say("Note it").await;
    let page = kim.read("").await.unwrap();
    assert!(!page.may_decide && !page.is_working && !format!("{page:?}").contains("at noon"), "{page:?}");
    assert_eq!(lines(page), ["> Note it", "I have asked.", "write Pending"]);
    let Some(Content::Approval(approval)) = kim.contents().await.pop() else { panic!() };
    let approve = format!("/approve {}", approval.id);
    assert_eq!(kim.send(&approve, Vec::new()).await.unwrap_err().code(), Code::PermissionDenied);

    let owner = Person::new(&stack, TOKEN, "main");
    assert!(owner.say(&approve).await.starts_with("Approved"));
    assert_eq!(kim.lines_until("The note is written.").await[2], "write Approved");
    assert_eq!(
        owner.contents().await.len(),
        1,
        "the owner gets the answer to the command, and none of Kim's conversation"
    );
}

#[tokio::test]
async fn pages_give_every_entry_once_with_failures_commands_and_what_a_reset_archived() {
    let stack = team().start().await;
    let (owner, mut expected) = (Person::new(&stack, TOKEN, "main"), Vec::new());
    stack.model.respond(
        |request| if request.last_user_text().contains("fail") { Reply::error(400) } else { Reply::text("Ok.") },
    );
    // The lasting session is the one that a plain call continues too.
    stack.say("ada", "before").await;
    expected.extend(["> before".to_owned(), "Ok.".to_owned()]);
    for number in 0..48 {
        let text = match number {
            3 => "/new".to_owned(),
            5 | 27 => "/usage".to_owned(),
            47 => "fail".to_owned(),
            _ => number.to_string(),
        };
        let answer = owner.say(&text).await;
        expected.extend([format!("> {text}"), answer.lines().next().unwrap().to_owned()]);
    }
    assert!(
        matches!(owner.contents().await.pop(), Some(Content::Reply(reply)) if reply.status() != TurnStatus::Answered)
    );
    let (mut all, mut token, mut pages) = (Vec::new(), String::new(), 0);
    while pages == 0 || !token.is_empty() {
        let page = owner.read(&token).await.unwrap();
        (token, pages) = (page.next_page_token.clone(), pages + 1);
        all.splice(..0, lines(page));
    }
    assert_eq!((all, pages), (expected, 3));
    assert_eq!(owner.read("nonsense").await.unwrap_err().code(), Code::InvalidArgument);
}
