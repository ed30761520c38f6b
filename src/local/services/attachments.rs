use crate::local::{
    Context,
    wire::{Answer, Call},
};
pub fn answer(_: &mut Context<'_>, _: &Call) -> Option<Answer> {
    None
}
