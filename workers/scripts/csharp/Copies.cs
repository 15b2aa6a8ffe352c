namespace PvsPortal
{
    using System;

    // Shows what Windows makes of a hive. Loading is a write, so it is done to a copy.
    public static class Copies
    {
        const string Folder = "copies";
        const string NextStep = "Only a copy was loaded, so the image is as it was. Try another server.";
        static readonly int[] Refusals = { 1009, 1015, 1017 }; // other errors are the server's own

        // The request: a count, then each Loading. The reply: for each, the error with which
        // Windows refused it; or else zero, its Walk, and the Digest of the copy once unloaded.
        public static void Load(Scratch scratch, Volume image, Wire wire, int pieceSize)
        {
            int count = wire.Request.ReadInt32();
            using (Volume copies = scratch.NewFolder(Folder))
            {
                for (int done = 0; done < count; wire.Progress(++done, count))
                {
                    var loading = new Loading(wire);
                    string copy = "\\" + loading.Area;
                    wire.Log("Loading a copy of " + loading.Area);
                    Surprise.At(loading.File, NextStep, () =>
                    {
                        Copy(image, loading.File, copies, copy);
                        foreach (string log in Hive.LogSuffixes) Copy(image, loading.File + log, copies, copy + log);
                    });
                    int refusal = WalkThrough(scratch, copies, loading, wire);
                    using (scratch.Lock()) Hive.UnloadAll(scratch);
                    if (refusal != 0) continue;
                    using (Entry file = copies.OpenExisting(copy, Purpose.Read))
                    {
                        Digest.Of(file, pieceSize).WriteTo(wire.Reply);
                    }
                }
            }
        }

        static int WalkThrough(Scratch scratch, Volume copies, Loading loading, Wire wire)
        {
            Chain<Key> hive = null;
            try
            {
                Surprise.At(loading.File, NextStep, () =>
                    hive = Hive.Load(scratch, loading.Area, copies, "\\" + loading.Area));
            }
            catch (Surprise surprise)
            {
                if (Array.IndexOf(Refusals, surprise.Code) < 0) throw;
                wire.Reply.Write(surprise.Code);
                return surprise.Code;
            }
            using (hive)
            {
                loading.RenameAside(hive, NextStep);
                wire.Reply.Write(0);
                new Walk(hive.Root).WriteTo(wire.Reply);
                Surprise.At(loading.File, NextStep, hive.Root.Flush);
            }
            return 0;
        }

        static void Copy(Volume image, string path, Volume copies, string copy)
        {
            using (Entry source = image.Open(path, Purpose.Read))
            {
                if (source == null) return;
                var block = new byte[1 << 20];
                using (Entry target = copies.Create(copy, false, null))
                {
                    long offset = 0;
                    for (int length; (length = source.Read(offset, block, block.Length)) > 0; offset += length)
                    {
                        target.Write(offset, block, length);
                    }
                }
            }
        }
    }
}
