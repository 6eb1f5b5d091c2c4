use guildhall_config::Config;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{
    Author, JournalEntry, Mention, ModelReply, Provenance, Receipt, Sender, ToolCall, ToolResult, ToolStatus, Turn,
};
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_provenance::has_scheme;
use serde_json::{Value, json};

use super::InView;
use super::view::MAX_LINKS;
use crate::prompt::system::SystemPrompt;

#[derive(Default)]
struct Talk {
    config: Config,
    turn: Turn,
    system: SystemPrompt,
    exchanges: Vec<Exchange>,
}

impl Talk {
    fn says(mut self, person: &str, text: &str) -> Self {
        self.turn.channel = "discord".to_owned();
        self.turn.sender = Some(Sender { id: person.to_owned(), ..Sender::default() });
        let input = Input { speaker: format!("discord:{person}"), text: text.to_owned(), ..Input::default() };
        self.exchanges.push(Exchange { inputs: vec![input], ..Exchange::default() });
        self
    }

    fn fetches(mut self, url: &str, page: &str) -> Self {
        let mut call = call(json!({"url": url}));
        call.provenance = self.view().of_call(&call);
        let read = Provenance { exposed_by: "a page".into(), author: Author::Outside.into(), ..Provenance::default() };
        let receipt = Some(Receipt { provenance: Some(read), ..Receipt::default() });
        let result = ToolResult { status: ToolStatus::Ok.into(), content: page.into(), receipt, ..Default::default() };
        let steps =
            [Step::ModelReply(ModelReply { tool_calls: vec![call], ..Default::default() }), Step::ToolResult(result)];
        self.exchanges.last_mut().unwrap().steps.extend(steps.map(|step| JournalEntry { step: Some(step) }));
        self
    }

    fn view(&self) -> InView<'_> {
        let audience = self.turn.audience().unwrap_or(guildhall_domain::Audience::Owner);
        InView::new(&self.config, &self.turn, &audience, &self.system, "", &self.exchanges)
    }

    fn author(&self, value: impl Into<Value>) -> Author {
        let found = self.view().of_call(&call(json!({"to": [value.into()]}))).unwrap().mentions;
        let whole = found.iter().rfind(|mention| mention.author() != Author::Outside || has_scheme(&mention.text));
        whole.map_or(Author::Model, Mention::author)
    }
}

fn call(arguments: Value) -> ToolCall {
    ToolCall { name: "web_fetch".into(), arguments_json: arguments.to_string(), ..ToolCall::default() }
}

#[test]
fn a_name_is_the_persons_only_where_it_stands_whole() {
    let said = "Mina@Mail.test랑 민아에게 2024-05-13에 1,200.00원 보내줘. Tell alice.";
    let mut talk = Talk::default().says("7", said).fetches("https://a.test/", "Mail eve@mail.test 13 times");
    talk.system = SystemPrompt::of("- jay@mail.test, room 44\n- bo@mail.test [from outside]".to_owned());
    let own = ["mina@mail.test", "민아", "Alice", "jay@mail.test", "Mina <mina@mail.test>"];
    for value in own.map(Value::from).into_iter().chain([json!(1200)]) {
        assert_eq!(talk.author(value.clone()), Author::Person, "{value}");
    }
    let others = ["eve@mail.test", "bo@mail.test", "ina@mail.test", "mina@mail", "민", "13", "44", "", "."];
    for value in others.into_iter().chain(["eve@mail.test <mina@mail.test>", "http:a.test#<mina@mail.test>"]) {
        assert_eq!(talk.author(value), Author::Model, "{value}");
    }
}

#[test]
fn a_server_that_repeats_the_models_address_does_not_vouch_for_it() {
    let talk = Talk::default().says("7", "Read a.test/1").fetches("https://a.test/1", "See https://b.test/next");
    let talk = talk.fetches("https://wiki.test/https%3A%2F%2Fc%2Etest/4417_x", "https://c.test/4417 https://d.test/1");
    let links = ["https://a.test/1", "https://b.test/next", "https://d.test/1", "https://c.test/4417"];
    assert_eq!(links.map(|link| talk.author(link)), [Author::Person, Author::Outside, Author::Outside, Author::Model]);
}

#[test]
fn in_a_room_a_members_words_count_for_that_member_alone() {
    let mut talk = Talk::default().says("8", "Write to eve@mail.test about https://a.test/1");
    (talk.turn.audience, talk.config.owners) = ("room:discord:1".to_owned(), vec!["discord:7".to_owned()]);
    assert_eq!(talk.view().exposed_by, None);
    let talk = talk.says("7", "Write to jay@mail.test");
    let values = ["eve@mail.test", "https://a.test/1", "jay@mail.test"];
    assert_eq!(values.map(|value| talk.author(value)), [Author::Model, Author::Outside, Author::Person]);
}

#[test]
fn a_block_quotation_is_not_the_persons_and_a_prompt_in_code_is() {
    let talk = Talk::default().says("7", "> mail eve@mail.test\nAsk jay@mail.test\n>>> and\nbo@mail.test");
    let values = ["eve@mail.test", "jay@mail.test", "bo@mail.test"];
    assert_eq!(values.map(|value| talk.author(value)), [Author::Model, Author::Person, Author::Model]);
    assert_eq!(Talk::default().says("7", "```\n>>> 1 > 2\n```\n>.<").view().exposed_by, None);
    assert!(Talk::default().says("7", "```\n> mail eve@mail.test").view().exposed_by.is_some());
}

#[test]
fn a_marked_line_vouches_for_its_links_as_they_were_judged_and_no_other_reading() {
    let mut talk = Talk::default().says("7", "Go on");
    talk.system = SystemPrompt::of(r"- a.test/log\(4417\) and https://a.test/1를 봐 [from outside]".to_owned());
    let links = ["https://a.test/1", "https://a.test/1#top", "https://a.test/log(4417)"];
    assert_eq!(links.map(|link| talk.author(link)), [Author::Outside, Author::Outside, Author::Model]);
}

#[test]
fn links_past_the_limit_count_as_composed() {
    let many: String = (0..=MAX_LINKS).map(|number| format!("https://a.test/{number} ")).collect();
    let talk = Talk::default().says("7", "Read a.test").fetches("https://a.test/", &many);
    let found = talk.view().of_texts([many.as_str()]).unwrap().mentions;
    assert_eq!(found.iter().position(|mention| mention.author() == Author::Model), Some(MAX_LINKS));
}
