"""Which function answers each method of `learnd.proto`."""

from learnd_daemon.api import (
    checkouts,
    context,
    control,
    impact,
    inspection,
    log,
    status,
    transfer,
    writes,
)
from learnd_daemon.rpc import Service
from learnd_proto.v1 import learnd_pb2 as pb

SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["Learnd"],
    {
        "Hello": control.hello,
        "Stop": control.stop,
        "Diagnose": control.diagnose,
        "Context": context.context,
        "Record": writes.record,
        "Confirm": writes.confirm,
        "Resolve": writes.resolve,
        "Retract": writes.retract,
        "Inspect": inspection.inspect,
        "Status": status.status,
        "Impact": impact.impact,
        "Log": log.log,
        "WatchStates": status.watch_states,
        "Export": transfer.export,
        "Import": transfer.import_,
        "AddCheckout": checkouts.add,
        "ListCheckouts": checkouts.list_,
        "RemoveCheckout": checkouts.remove,
    },
)
