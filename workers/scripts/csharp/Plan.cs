namespace PvsPortal
{
    using System.Collections.Generic;

    // A list of operations, read and validated whole before anything is mounted.
    public sealed class Plan
    {
        const string LeaveOut = "Nothing was written. Leave this change out of the plan.";
        const string Repair = "Nothing was written. Scan the target, and repair it first.";
        const string Replan = "Writing stopped there. Discard this version, capture the target and plan again.";

        readonly List<Loading> loadings = new List<Loading>();
        readonly List<Operation> operations = new List<Operation>();
        readonly Wire wire;

        // The request: the hives to load, the operations, and then the files' contents in order.
        public Plan(Wire wire)
        {
            this.wire = wire;
            for (int count = wire.Request.ReadInt32(); count > 0; count--)
            {
                loadings.Add(new Loading(wire));
            }
            for (int count = wire.Request.ReadInt32(); count > 0; count--)
            {
                Operation operation = Operation.Read(wire);
                Surprise.At(operation.Label, LeaveOut, operation.Validate);
                operations.Add(operation);
            }
        }

        // Leaves the hives loaded, with no key open, whether or not it succeeds.
        public void Apply(Scratch scratch, Volume volume)
        {
            var hives = new Dictionary<string, Chain<Key>>();
            try
            {
                foreach (Loading loading in loadings)
                {
                    wire.Log("Loading " + loading.Area);
                    Surprise.At(loading.File, Repair, () =>
                        hives.Add(loading.Area, Hive.Load(scratch, loading.Area, volume, loading.File)));
                    loading.RenameAside(hives[loading.Area], Replan);
                }
                using (var files = new FileWriter(scratch, volume, wire)) Run(hives, files);
                foreach (var hive in hives) Surprise.At(hive.Key, Replan, hive.Value.Root.Flush);
            }
            finally
            {
                foreach (Chain<Key> hive in hives.Values) hive.Dispose();
            }
        }

        void Run(Dictionary<string, Chain<Key>> hives, FileWriter files)
        {
            int done = 0;
            foreach (Operation operation in operations)
            {
                Surprise.At(operation.Label, Replan, () =>
                {
                    if (operation.Area == "") files.Run(operation);
                    else KeyWriter.Run(hives[operation.Area], operation);
                });
                wire.Progress(++done, operations.Count);
            }
            wire.Log("Wrote and read back " + done + " operations");
        }
    }
}
