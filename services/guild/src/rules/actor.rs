//! Who asks, and what that entitles them to.

use guildhall_domain::{AgentId, PersonId, Speaker};
use guildhall_proto::workflow::{Member, MemberRole, MemberStatus, Submission};

use super::{Refusal, State};
use crate::wording::Say;

/// Who asks, as the platform or the token says. Nothing that they wrote goes into this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    Operator,
    /// The operator, acting for a member with that member's rights alone.
    For(String),
    Person {
        account: PersonId,
        is_owner: bool,
    },
    Bot(PersonId),
    Agent(AgentId),
}

/// An actor, with the member that they are and the rights that they have.
#[derive(Debug, Default)]
pub struct Principal {
    /// What the records call them.
    pub label: String,
    pub member: Option<Member>,
    pub is_owner: bool,
    pub is_bot: bool,
    pub agent: Option<AgentId>,
    is_operator: bool,
}

impl Actor {
    pub fn principal(&self, state: &State) -> Result<Principal, Refusal> {
        let find = |is_them: &dyn Fn(&Member) -> bool| state.members.values().find(|member| is_them(member)).cloned();
        let mut who = Principal { label: self.label(), ..Principal::default() };
        match self {
            Self::Operator => (who.is_owner, who.is_operator) = (true, true),
            Self::For(id) => {
                who.member = Some(state.members.get(id).cloned().ok_or_else(|| Say::NoSuchMember.with("id", id))?);
            }
            Self::Person { account, is_owner } => {
                (who.member, who.is_owner) =
                    (find(&|member| member.accounts.iter().any(|it| *account == it)), *is_owner);
            }
            Self::Bot(account) => {
                (who.member, who.is_bot) = (find(&|member| member.bots.iter().any(|it| *account == it)), true)
            }
            Self::Agent(id) => who.agent = Some(id.clone()),
        }
        if let Some(member) = &who.member {
            who.label.clone_from(&member.id);
        }
        Ok(who)
    }

    pub fn label(&self) -> String {
        match self {
            Self::Operator => "operator".into(),
            Self::For(member_id) => member_id.clone(),
            Self::Person { account, .. } | Self::Bot(account) => account.to_string(),
            Self::Agent(id) => Speaker::Agent(id.clone()).to_string(),
        }
    }
}

impl Principal {
    pub fn is(&self, member_id: &str) -> bool {
        self.member.as_ref().is_some_and(|member| member.id == member_id)
    }

    pub fn is_admin(&self) -> bool {
        let is_admin = |member: &Member| member.role() == MemberRole::Admin && is_creator(member);
        self.is_owner || !self.is_bot && self.member.as_ref().is_some_and(is_admin)
    }

    pub fn require_admin(&self) -> Result<(), Refusal> {
        if self.is_admin() { Ok(()) } else { Err(Say::NotAdmin.into()) }
    }

    pub fn require_member(&self) -> Result<&Member, Refusal> {
        self.member.as_ref().ok_or_else(|| match self.is_operator {
            true => Say::NameMember.into(),
            false => Say::NotMember.with("account", &self.label),
        })
    }

    /// Who may see a text that may not be published yet, with its reviews and what the checks found.
    pub fn require_reader(&self, subject: &Submission) -> Result<(), Refusal> {
        if self.is_admin() || self.is(&subject.author) { Ok(()) } else { self.require_creator().map(drop) }
    }

    pub fn require_creator(&self) -> Result<&Member, Refusal> {
        Some(self.require_member()?).filter(|member| is_creator(member)).ok_or_else(|| Say::NotCreator.into())
    }
}

/// Whether they may write and review just now.
pub fn is_creator(member: &Member) -> bool {
    member.status() == MemberStatus::Active && matches!(member.role(), MemberRole::Creator | MemberRole::Admin)
}
