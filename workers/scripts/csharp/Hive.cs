namespace PvsPortal
{
    using System;
    using System.Threading;

    // Loads hive files under HKEY_LOCAL_MACHINE, on the record, and unloads them.
    public static class Hive
    {
        const string RecordPrefix = "hive-";
        const string StillLoaded = "The image stays mounted. Close whatever has that key open on the server, "
            + "such as regedit, and clean up again.";
        const int UnloadTries = 8, UnloadPause = 250;
        static readonly IntPtr LocalMachine = new IntPtr(unchecked((int)0x80000002));
        internal static readonly string[] LogSuffixes = { ".LOG", ".LOG1", ".LOG2" };

        // Throws if one stays loaded, once the others have been tried.
        public static void UnloadAll(Scratch scratch)
        {
            Surprise refusal = null;
            foreach (string record in scratch.Records(RecordPrefix))
            {
                string name = scratch.Read(record);
                try
                {
                    Surprise.At(@"HKEY_LOCAL_MACHINE\" + name, StillLoaded, () => Unload(name));
                    scratch.Forget(record);
                }
                catch (Surprise surprise)
                {
                    refusal = surprise;
                }
            }
            if (refusal != null) throw refusal;
        }

        // RegLoadKey creates a hive where there is no file.
        public static void Create(Scratch scratch, Volume volume, string path)
        {
            Load(scratch, "NEW", volume.Root + path);
            using (scratch.Lock()) UnloadAll(scratch);
        }

        // RegLoadKey would follow a link, and writes to the file and its logs.
        internal static Chain<Key> Load(Scratch scratch, string area, Volume volume, string path)
        {
            Surprise.Unless(IsPlainFile(volume, path), "the image has no such hive");
            foreach (string suffix in LogSuffixes) IsPlainFile(volume, path + suffix);
            Key root = Key.OpenLoaded(Load(scratch, area, volume.Root + path));
            Surprise.Unless(root != null, "the hive did not appear after loading");
            return new Chain<Key>(root, (parent, child) => parent.Open(child));
        }

        static string Load(Scratch scratch, string area, string file)
        {
            string name = "PvsPortal-" + scratch.Token + "-" + area;
            using (scratch.Lock())
            {
                scratch.Record(RecordPrefix + area, name);
                Surprise.OnError(Native.RegLoadKeyW(LocalMachine, name, file), "load the hive");
            }
            return name;
        }

        static bool IsPlainFile(Volume volume, string path)
        {
            using (Entry entry = volume.Open(path, Purpose.Inspect))
            {
                if (entry != null) entry.Describe().RefuseLinks();
                return entry != null;
            }
        }

        static void Unload(string name)
        {
            using (Key root = Key.OpenLoaded(name))
            {
                if (root == null) return;
            }
            // A virus scanner, or a process that was just stopped, may hold a key for a moment.
            int error = Native.RegUnLoadKeyW(LocalMachine, name);
            for (int tries = 1; error != 0 && tries < UnloadTries; tries++)
            {
                Thread.Sleep(UnloadPause);
                error = Native.RegUnLoadKeyW(LocalMachine, name);
            }
            Surprise.OnError(error, "unload the hive");
        }
    }
}
