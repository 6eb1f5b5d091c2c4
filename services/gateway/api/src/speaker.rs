//! Who a caller speaks as. Sending and reading both go by this, so nobody reads what they could not have written.

use axum::http::HeaderMap;
use guildhall_config::{Config, DEFAULT_ACCOUNT};
use guildhall_domain::{Audience, PersonId, Platform, is_plain_id};
use guildhall_proto::common::{ApiRequest, Event, Peer, PeerKind, Sender};
use guildhall_rpc::Caller;
use tonic::Status;

const MAX_NAME_BYTES: usize = 256;
const MAX_CONVERSATION_ID_BYTES: usize = 64;
/// The sender's id when the operator speaks as nobody else. The event's `operator` flag is what makes them an owner.
const OPERATOR: &str = "operator";
/// A front end that sends no `user` can be set to name its person in this header.
const USER_HEADER: &str = "guildhall-user";

#[derive(Debug, Clone)]
pub struct Speaker {
    pub name: String,
    /// Whether it is the operator in their own name.
    pub is_operator: bool,
}

impl Speaker {
    /// With an empty `user`, it is the token's holder.
    pub fn of(caller: &Caller, user: &str) -> Result<Self, Status> {
        check_name("`user`", user)?;
        let person = |name: &str| Ok(Self { name: name.to_owned(), is_operator: false });
        match caller {
            Caller::Operator if user.is_empty() => Ok(Self { name: OPERATOR.to_owned(), is_operator: true }),
            Caller::Operator => person(user),
            Caller::Holder { name, .. } if user.is_empty() || user == name => person(name),
            Caller::Holder { name, .. } => Err(Status::permission_denied(format!(
                "only the operator's token may speak as another user; set `user` to \"{name}\", or leave it out"
            ))),
            Caller::Service => {
                Err(Status::permission_denied("a service can't speak to an agent; use a person's token"))
            }
        }
    }

    /// By HTTP, front ends name their own users whichever token they hold. Under a lesser token those are its guests,
    /// who are kept apart from its holder, from each other, and from anybody else of the same name.
    pub fn or_guest(caller: &Caller, user: &str, config: &Config) -> Result<Self, Status> {
        check_name("`user`", user)?;
        // A caller who names somebody in the config means that person, and must not be answered as a namesake.
        let named = PersonId::new(Platform::API, user);
        let is_known = config.is_owner(&named) || config.linked_name(&named).is_some();
        match caller {
            Caller::Holder { name, .. } if !user.is_empty() && user != name && !is_known => {
                Ok(Self { name: format!("{name}{}{user}", PersonId::GUEST_MARK), is_operator: false })
            }
            _ => Self::of(caller, user),
        }
    }

    /// A message of theirs, with nothing said yet.
    pub fn event(&self, api: ApiRequest) -> Event {
        Event {
            channel: Platform::API.to_owned(),
            account_id: DEFAULT_ACCOUNT.to_owned(),
            peer: Some(Peer { kind: PeerKind::Direct.into(), id: self.name.clone() }),
            sender: Some(Sender { id: self.name.clone(), name: self.name.clone(), ..Sender::default() }),
            api: Some(ApiRequest { operator: self.is_operator, ..api }),
            ..Event::default()
        }
    }

    pub fn audience(&self, config: &Config) -> Audience {
        if self.is_operator { Audience::Owner } else { config.audience_of(&self.person()) }
    }

    pub fn is_owner(&self, config: &Config) -> bool {
        self.is_operator || config.is_owner(&self.person())
    }

    pub fn person(&self) -> PersonId {
        PersonId::new(Platform::API, &self.name)
    }
}

/// The person whom a request's headers name.
pub fn user_in(headers: &HeaderMap) -> Option<String> {
    let user = headers.get(USER_HEADER).filter(|user| !user.is_empty())?;
    Some(String::from_utf8_lossy(user.as_bytes()).into_owned())
}

pub fn check_name(what: &str, name: &str) -> Result<(), Status> {
    if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        let problem = format!("{what} may have at most {MAX_NAME_BYTES} bytes and no control characters");
        return Err(Status::invalid_argument(problem));
    }
    Ok(())
}

/// The id becomes part of a session's key.
pub fn check_conversation_id(id: &str) -> Result<(), Status> {
    if id.len() > MAX_CONVERSATION_ID_BYTES || !is_plain_id(id) {
        return Err(Status::invalid_argument(format!(
            "a conversation's id is `main`, or up to {MAX_CONVERSATION_ID_BYTES} letters, digits and `-._` of your choice"
        )));
    }
    Ok(())
}
