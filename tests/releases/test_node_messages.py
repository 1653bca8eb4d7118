"""An offer is in the folder of a run on a node, and heartbeats go on through an upgrade."""

from webapp.engine.broker.messages import Heartbeat, JobOffer, Seal

# As commit 1deffd7 sealed them.
OFFER = (
    "gAAAAABrL4t5YVt3tmvw5jZslhnuhg3VWzIBPz1x2Tbr1gRqc7HlFkxzaJ94odKGFN3TM3pa0m8taCyerfqdTuh3"
    "_HOvk7J09uQ59DLVt0qzU5CNTGg35CQ4mMzBQwJgR3cziHnWRn3LITrjjilDJJshq3s50QSiist14jfVL_0GCNHR"
    "N2ifcvM="
)
HEARTBEAT = (
    "gAAAAABrL4t54G5sdjMVRDRv7uYzT-EipTBmfZR-It9sM5mkPOp95cYV8ET32nGK_yDO2Qq5Yb_dbo8Et_R4g0ke"
    "JyWIbfiNUMw05hAXKIQ2PcpCw65rGP-O7XLGS3N7CxNJ-lICu8fLBLwTMsXCBnhG-HNPvftg_gD8St-DD_20bS61"
    "b704Pi5vVVGZPTi4jin0i1kGeJuZ8dXMwM7kD-p_UQLTEndV7JnzC8MQc-8pCDtvHO7BVoY="
)


def test_what_the_first_release_sealed_still_opens():
    seal = Seal("a secret")

    assert seal.open(OFFER) == JobOffer("n", "t", "{}", "")
    assert seal.open(HEARTBEAT) == Heartbeat("n", "far", "0.1.0", [], 1, 0, 1)
