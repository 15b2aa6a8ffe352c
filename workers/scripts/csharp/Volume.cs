namespace PvsPortal
{
    using System;

    // The files under one root. No path leads out of it.
    public sealed class Volume : IDisposable
    {
        internal readonly string Root; // with no backslash at its end
        readonly Chain<Entry> folders;

        public Volume(string root)
        {
            Root = root.TrimEnd('\\');
            folders = new Chain<Entry>(OpenRoot(Purpose.Traverse), Enter);
        }

        // A disk may also have a System Reserved or recovery volume, or one with no file system.
        // A running Windows keeps this file locked, so the server's own volume can never pass.
        public static bool HoldsWindows(string root)
        {
            try
            {
                using (var volume = new Volume(root))
                using (Entry hive = volume.Open(@"\Windows\System32\config\SYSTEM", Purpose.Read))
                {
                    return hive != null;
                }
            }
            catch (Surprise)
            {
                return false;
            }
        }

        // A drive letter with no backslash names the volume itself.
        public void Flush()
        {
            using (Entry device = Found(Entry.OpenAbsolute(Root, Purpose.Flush), "the volume is gone"))
            {
                device.Flush();
            }
        }

        public void Dispose()
        {
            folders.Dispose();
        }

        // Null if it, or a folder on the way, is missing.
        internal Entry Open(string path, Purpose purpose)
        {
            string[] names = Paths.OfFile(path);
            if (names.Length == 0) return OpenRoot(purpose);
            Entry parent = folders.Walk(names, names.Length - 1);
            return parent == null ? null : parent.Open(names[names.Length - 1], purpose);
        }

        internal Entry OpenExisting(string path, Purpose purpose)
        {
            return Found(Open(path, purpose), "it does not exist");
        }

        internal Entry Create(string path, bool isFolder, byte[] security)
        {
            string[] names = Paths.OfFile(path);
            Surprise.Unless(names.Length > 0, "the root already exists");
            Entry parent = Found(folders.Walk(names, names.Length - 1), "its folder does not exist");
            return parent.Create(names[names.Length - 1], isFolder, security);
        }

        // Windows refuses to write or delete a read-only file, whatever the privilege.
        internal void MakeWritable(string path, FileState found)
        {
            if ((found.Attributes & FileState.ReadOnly) == 0) return;
            using (Entry entry = OpenExisting(path, Purpose.Adjust))
            {
                entry.SetAttributes(found.Attributes & ~FileState.ReadOnly, 0);
            }
        }

        internal void Delete(string path, FileState found)
        {
            MakeWritable(path, found);
            using (Entry entry = OpenExisting(path, Purpose.Delete)) entry.DeleteOnClose();
            using (Entry entry = Open(path, Purpose.Inspect))
            {
                Surprise.Unless(entry == null, "it is still there after being deleted");
            }
        }

        static Entry Enter(Entry parent, string name)
        {
            Entry child = parent.Open(name, Purpose.Traverse);
            return child == null ? null : child.Provided(
                state => state.IsFolder && !state.IsReparsePoint, "the path passes through a junction, link or file",
                Surprise.PathNotFound);
        }

        static Entry Found(Entry entry, string otherwise)
        {
            if (entry == null) throw new Surprise(otherwise, Surprise.NotFound);
            return entry;
        }

        Entry OpenRoot(Purpose purpose)
        {
            return Found(Entry.OpenAbsolute(Root + "\\", purpose), "the volume is not mounted");
        }
    }
}
