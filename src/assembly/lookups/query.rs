//! The `Describe` calls of EC2 and of load balancing, through all their pages.

use crate::aws::Element;
use crate::aws::{Call, CallError, Service, Session, paginate};
use crate::error::Result;

pub struct Describe {
    service: Service,
    action: &'static str,
    fields: Vec<(String, String)>,
    filters: usize,
}

impl Describe {
    pub fn ec2(action: &'static str) -> Self {
        Self { service: Service::Ec2, action, fields: Vec::new(), filters: 0 }
    }

    pub fn load_balancing(action: &'static str) -> Self {
        Self { service: Service::ElasticLoadBalancing, ..Self::ec2(action) }
    }

    pub fn field(mut self, name: impl Into<String>, value: &str) -> Self {
        self.fields.push((name.into(), value.to_owned()));
        self
    }

    pub fn list(self, name: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        (1..).zip(values).fold(self, |call, (number, value)| call.field(format!("{name}.{number}"), value.as_ref()))
    }

    /// With no value, there is no filter.
    pub fn filter(mut self, name: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut values = values.into_iter().peekable();
        if values.peek().is_none() {
            return self;
        }
        self.filters += 1;
        let filter = format!("Filter.{}", self.filters);
        self.field(format!("{filter}.Name"), name).list(&format!("{filter}.Value"), values)
    }

    /// The items of the reply's list of this name.
    pub async fn items(self, session: &Session, list: &str) -> Result<Vec<Element>> {
        let (asks, gives) =
            if self.service == Service::Ec2 { ("NextToken", "nextToken") } else { ("Marker", "NextMarker") };
        let pages = paginate(|token| {
            let fields: Vec<_> =
                self.fields.iter().cloned().chain(token.map(|token| (asks.to_owned(), token))).collect();
            let (call, wrapper) = (Call::query(self.service, self.action, &fields), format!("{}Result", self.action));
            async move {
                let reply = Element::parse(&session.send(&call).await?.text())?;
                let page = reply.child(&wrapper).unwrap_or(&reply);
                Ok::<_, CallError>((page.items(list).to_vec(), page.text(gives).map(str::to_owned)))
            }
        });
        pages.await.map_err(|error| error.during(self.action))
    }
}
