//! Who wrote what a turn arrives with: its text, its quotations and files, and the room's history.

use guildhall_config::Config;
use guildhall_domain::PersonId;
use guildhall_proto::common::{
    Author, Cause, CauseKind, Mention, Provenance, Quotation, QuotedWriter, RoomMessage, Turn,
};
use guildhall_proto::runtime::Input;
use guildhall_provenance::{links, runs};

pub(super) const BY_A_MEMBER: &str = "a message from someone else in the room";

/// Adds to a turn's input who wrote it. A person's own words alone need nothing.
pub fn of_turn(config: &Config, turn: &Turn, input: Input) -> Input {
    let mut provenance = match &turn.cause {
        Some(cause) => of_work(turn, cause),
        None if turn.sender.as_ref().is_some_and(|sender| sender.is_bot) => outside("a message from an outside bot"),
        None => Provenance::default(),
    };
    turn.room_history.iter().for_each(|earlier| add_earlier(&mut provenance, config, turn, earlier));
    // A turn that follows from a message is a copy of that message's turn, and is not shown its quotations again.
    if turn.cause.is_none() {
        add_quotations(&mut provenance, &turn.quotations, !turn.sender.as_ref().is_some_and(|sender| sender.is_bot));
    }
    // The sender's own voice note is their words.
    if turn.attachments.iter().any(|file| !file.is_voice || file.is_quoted) {
        "an attachment".clone_into(&mut provenance.exposed_by);
    }
    let on_behalf_of = turn.cause.as_ref().and_then(|_| turn.person()).map(String::from).unwrap_or_default();
    Input { provenance: Some(provenance).filter(|it| *it != Provenance::default()), on_behalf_of, ..input }
}

fn of_work(turn: &Turn, cause: &Cause) -> Provenance {
    match cause.kind() {
        CauseKind::Approval | CauseKind::Process => {
            let receipt = cause.decided_result.as_ref().and_then(|result| result.receipt.as_ref());
            let mut provenance = receipt.and_then(|receipt| receipt.provenance.clone()).unwrap_or_default();
            // The turn's text repeats the call, in a conversation that may have been started afresh.
            let call = cause.decided_call.as_ref().and_then(|call| call.provenance.as_ref());
            if let Some(call) = call.filter(|_| provenance.exposed_by.is_empty()) {
                provenance.exposed_by.clone_from(&call.exposed_by);
            }
            provenance
        }
        CauseKind::Schedule => turn.provenance.clone().unwrap_or_else(|| by(Author::Person)),
        CauseKind::Webhook => {
            let mut provenance = by(Author::Person);
            for request in &turn.quotations {
                add_received(&mut provenance, &request.text, "a webhook's request");
            }
            provenance
        }
        _ if cause.from_turn_id.is_empty() => outside("a workflow's inputs"),
        // `inherit` corrects this once the trail has been read.
        _ => by(Author::Model),
    }
}

/// Work that was handed on takes its provenance from the turns that it came from.
pub fn inherit(input: &mut Input, trail: Vec<Provenance>) {
    let provenance = input.provenance.get_or_insert_default();
    if trail.is_empty() && *provenance == by(Author::Model) {
        provenance.set_author(Author::Person);
    }
    // A link that a model composed could be mistaken for a received one, but only inside text that counts as received.
    let is_received = provenance.author() == Author::Outside;
    for Provenance { exposed_by, mentions, own_words, .. } in trail {
        provenance.exposed_by = exposed_by;
        provenance.own_words = own_words;
        for mention in mentions.into_iter().filter(|it| is_received || it.author() != Author::Model) {
            if input.text.contains(&mention.text) && !provenance.mentions.contains(&mention) {
                provenance.mentions.push(mention);
            }
        }
    }
}

fn add_earlier(provenance: &mut Provenance, config: &Config, turn: &Turn, earlier: &RoomMessage) {
    let person = earlier.sender.as_ref().filter(|_| earlier.agent_id.is_empty());
    match (person.map(|sender| PersonId::new(&turn.channel, &sender.id)), &earlier.provenance) {
        (Some(person), _) if config.is_owner(&person) || turn.person().as_ref() == Some(&person) => {
            add_own(provenance, &earlier.text)
        }
        (Some(_), _) => add_received(provenance, &earlier.text, BY_A_MEMBER),
        (None, Some(teammates)) => {
            provenance.exposed_by.clone_from(&teammates.exposed_by);
            let vouched = teammates.mentions.iter().filter(|mention| mention.author() != Author::Model);
            provenance
                .mentions
                .extend(vouched.map(|mention| Mention { author: Author::Outside.into(), ..mention.clone() }));
        }
        (None, None) => provenance.mentions.extend(received(&earlier.text)),
    }
    add_quotations(provenance, &earlier.quotations, false);
}

fn add_quotations(provenance: &mut Provenance, quotations: &[Quotation], is_from_the_person: bool) {
    for quotation @ Quotation { text, .. } in quotations {
        match quotation.writer() {
            QuotedWriter::Sender if is_from_the_person => add_own(provenance, text),
            QuotedWriter::OwnBotUnexposed => provenance.mentions.extend(received(text)),
            // A model may have composed its links, and being quoted must not vouch for them.
            QuotedWriter::OwnBot => "a post that may hold outside text".clone_into(&mut provenance.exposed_by),
            _ => {
                add_received(provenance, text, if quotation.is_forward { "a forwarded message" } else { "a quotation" })
            }
        }
    }
}

fn add_own(provenance: &mut Provenance, text: &str) {
    for (text, is_quoted) in runs(text) {
        match is_quoted {
            true => add_received(provenance, text, "a quotation"),
            false => provenance.own_words.push(text.to_owned()),
        }
    }
}

fn add_received(provenance: &mut Provenance, text: &str, what: &str) {
    what.clone_into(&mut provenance.exposed_by);
    provenance.mentions.extend(received(text));
}

/// Only a text that may have an address in it is worth storing a second time.
fn received(text: &str) -> Option<Mention> {
    let may_have_one = text.contains("://") || links(text).next().is_some();
    may_have_one.then(|| Mention { text: text.to_owned(), author: Author::Outside.into(), is_link: false })
}

fn by(author: Author) -> Provenance {
    Provenance { author: author.into(), ..Provenance::default() }
}

fn outside(what: &str) -> Provenance {
    Provenance { exposed_by: what.to_owned(), ..by(Author::Outside) }
}
