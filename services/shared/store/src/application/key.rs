//! Where a collection is stored.

use std::marker::PhantomData;

/// `<application>:<name>`, and `:<id>` for one of a family. `C` is the collection's codec.
pub(super) struct Key<C = ()> {
    application: &'static str,
    name: &'static str,
    suffix: String,
    codec: PhantomData<fn() -> C>,
}

impl<C> Key<C> {
    pub const fn new(application: &'static str, name: &'static str) -> Self {
        Self { application, name, suffix: String::new(), codec: PhantomData }
    }

    pub fn of(&self, id: &str) -> Self {
        Self { suffix: format!("{}:{id}", self.suffix), ..Self::new(self.application, self.name) }
    }

    pub fn text(&self) -> String {
        format!("{}:{}{}", self.application, self.name, self.suffix)
    }
}
