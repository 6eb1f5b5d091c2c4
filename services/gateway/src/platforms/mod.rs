//! The chat platforms. A platform's folder is all that knows it.

pub mod bridge;
pub mod discord;
pub mod feishu;
pub mod slack;
pub mod telegram;
pub mod whatsapp;

use crate::channels::adapter::ChatPlatform;

pub static ALL: &[&ChatPlatform] =
    &[&discord::PLATFORM, &telegram::PLATFORM, &slack::PLATFORM, &feishu::PLATFORM, &whatsapp::PLATFORM];

#[cfg(test)]
mod tests {
    #[test]
    fn every_descriptor_has_an_adapter() {
        let described = guildhall_config::platforms::PLATFORMS.iter().map(|descriptor| descriptor.name);
        assert_eq!(super::ALL.iter().map(|platform| platform.name).collect::<Vec<_>>(), described.collect::<Vec<_>>());
    }
}
