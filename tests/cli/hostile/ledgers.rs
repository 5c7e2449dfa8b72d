//! What must hold of the ledgers, whatever the relay and the custodians did.

use std::collections::BTreeMap;

use super::{ALLOWANCE, LINK_EPSILON, Relay, TOTAL_EPSILON, World};

impl World {
    /// After an honest session every site has the same debits. Before it, time passes and the custodians allow retries.
    pub fn check_ledgers(&mut self) {
        self.sites
            .execute_everywhere("DELETE FROM reservations; UPDATE attempts SET counts = 0");
        self.run(1, Relay::Honest, None);
        let sites = self.sites.names.iter();
        let ledgers: Vec<_> = sites.map(|site| self.checked_ledger(site)).collect();
        assert!(ledgers.iter().all(|ledger| *ledger == ledgers[0]));
    }

    /// The ε of each study by its id. It has one debit for each release that any site ever gave, and is within the total and the allowances.
    fn checked_ledger(&self, site: &str) -> BTreeMap<String, f64> {
        let status = self.sites.status(site);
        let mut paid = BTreeMap::new();
        for list in ["releases", "unfinished"] {
            for debit in status[list].as_array().unwrap() {
                let id = debit["id"].as_str().unwrap().to_owned();
                let epsilon = debit["epsilon"].as_f64().unwrap();
                let earlier = paid.insert(id, epsilon);
                assert_eq!(earlier, None, "{status}");
            }
        }
        let linkages = status["budget"]["linkages"].as_f64().unwrap();
        let spent = paid.values().sum::<f64>() + LINK_EPSILON * linkages;
        assert_eq!(status["budget"]["spent_epsilon"], spent, "{status}");
        assert!(spent <= TOTAL_EPSILON, "{status}");
        assert!(
            self.releases.keys().all(|id| paid.contains_key(id)),
            "{status}"
        );

        let accounts = status["analysts"].as_array().into_iter().flatten();
        let by_analyst = Vec::from_iter(accounts.map(|it| it["spent_epsilon"].as_f64().unwrap()));
        assert_eq!(by_analyst.len(), self.analysts.len());
        assert!(
            by_analyst.iter().all(|&spent| spent <= ALLOWANCE),
            "{status}"
        );
        assert!(
            by_analyst.is_empty() || by_analyst.iter().sum::<f64>() == spent,
            "{status}"
        );
        paid
    }
}
