//! Names, addresses and lists that a nested stack needs at once, and that only the deploy gives.
//!
//! The value from the last deploy is assumed. If there is none, the nested stack is left for a
//! later round of the same deploy, with all that comes after it.

use crate::error::Diagnostic;
use crate::names::Address;
use crate::stack::{Assumption, Unexpanded};
use crate::template::compile::evaluate::unfit;
use crate::template::compile::resources::Kind;
use crate::template::compile::scope::{Scope, Traced};
use crate::template::compile::{Halt, Step};
use crate::template::tree::{Entry, Span};
use crate::value::{Attribute, Reference, Value};

impl Scope<'_, '_> {
    /// This nested stack's address, if all that the value waits for comes from outside it. To
    /// CloudFormation such a value is a plain parameter.
    pub fn stack_given(&self, value: &Value) -> Option<Address> {
        let stack = self.place.address.as_ref().filter(|_| is_awaited(value))?;
        let inside = stack.child("");
        let is_own = |read: &Reference| matches!(read, Reference::Resource { address, .. } if address.as_str().starts_with(inside.as_str()));
        (!value.reads().into_iter().any(is_own)).then(|| stack.clone())
    }

    /// Text without which the nested stack at `stack` cannot be expanded.
    pub fn input_text(&mut self, stack: &Address, value: &Value, span: Span, subject: &str) -> Step<String> {
        if !is_awaited(value) {
            return self.require_text(value, span, subject);
        }
        if self.assumes_parameters() {
            return Ok(format!("unknown{}", span.start()));
        }
        let likely = self.likely(value, span)?;
        let Some(text) = likely.as_text() else {
            return Err(if likely.has_unknown() {
                self.defer(stack, value)
            } else {
                self.mistake(span, unfit(&likely, subject, "a string"))
            });
        };
        let subject = format!("{subject} in {stack}");
        self.assume(Assumption { subject, left: value.clone(), right: text.into(), equal: true });
        Ok(text.to_owned())
    }

    pub fn defer(&mut self, address: &Address, awaited: &Value) -> Halt {
        self.unexpanded(address).awaits.extend(awaited.reads().into_iter().cloned());
        Halt
    }

    /// A template that cannot be read may be at another URL by the time that it is needed, or be
    /// uploaded by a custom resource that its stack depends on. False if neither can happen.
    pub fn defer_unreadable(&mut self, entry: &Entry, url: &Value, causes: &[Diagnostic]) -> bool {
        let is_custom = |kind: &_| matches!(kind, Ok(Traced { value: Kind::Ordinary(schema), .. }) if schema.type_name().is_custom());
        let custom = self.resources.iter().filter(|(_, resource)| is_custom(&resource.kind));
        let uploaders = custom.map(|(name, _)| self.place.address_of(name)).filter(|it| self.trace.after.contains(it));
        let uploaders = uploaders.map(|address| Reference::Resource { address, attribute: Attribute::Ref });
        let awaits: Vec<Reference> = uploaders.chain(url.reads().into_iter().cloned()).collect();
        if awaits.is_empty() || self.assumes_parameters() {
            return false;
        }
        let unexpanded = self.unexpanded(&self.place.address_of(&entry.key));
        unexpanded.awaits.extend(awaits);
        unexpanded.obstacles.extend_from_slice(causes);
        true
    }

    fn unexpanded(&mut self, address: &Address) -> &mut Unexpanded {
        self.run.stack.deferred.get_or_insert_default().unexpanded.entry(address.clone()).or_default()
    }

    fn awaited_by(&self, name: &str) -> Option<&Unexpanded> {
        self.run.stack.deferred.as_ref()?.unexpanded.get(&self.place.address_of(name))
    }

    /// Gives a resource that was deferred its place in the order, which its build did not get to.
    pub fn place_if_deferred(&mut self, entry: &Entry) {
        if let Some(unexpanded) = self.awaited_by(&entry.key) {
            let awaited: Vec<Value> = unexpanded.awaits.iter().cloned().map(Value::from).collect();
            self.add_vertex(entry, awaited.iter(), Vec::new());
        }
    }

    /// What stands for an attribute of a resource that was deferred. Its readers are held back.
    pub fn deferred_attribute(&mut self, name: &str, attribute: Attribute) -> Option<Value> {
        let address = self.place.address_of(name);
        if self.awaited_by(name).is_some() {
            return Some(Reference::Resource { address, attribute }.into());
        }
        // A stack further in has yet to say what it exports.
        let inside = address.child("");
        let mut unexpanded = self.run.stack.deferred.iter().flat_map(|deferred| deferred.unexpanded.keys());
        if unexpanded.any(|other| other.as_str().starts_with(inside.as_str())) {
            self.trace.after.insert(address);
        }
        None
    }
}

fn is_awaited(value: &Value) -> bool {
    value.is_opaque() && value.has_unknown() && !value.has_secret()
}
