namespace PvsPortal
{
    using System;
    using System.IO;

    // Runs operations on a volume. A file is replaced in place, so that it keeps its short name,
    // alternate streams and compression.
    internal sealed class FileWriter : IDisposable
    {
        readonly Volume volume;
        readonly Wire wire;
        readonly FileStream spool; // contents wait here until their hash is known to be right
        readonly byte[] block = new byte[1 << 20];

        public FileWriter(Scratch scratch, Volume volume, Wire wire)
        {
            this.volume = volume;
            this.wire = wire;
            spool = File.Create(scratch.PathOf("contents"), 4096, FileOptions.DeleteOnClose);
        }

        public void Run(Operation operation)
        {
            string path = operation.Path;
            if (operation.Kind == Kind.Permission)
            {
                SetPermissions(path, (byte[])operation.Before, (byte[])operation.After);
                return;
            }
            FileState before = (FileState)operation.Before, after = (FileState)operation.After;
            if (operation.HasContents) Receive(after);
            FileState found = before == null ? null : Expect(path, before);
            if (after == null)
            {
                volume.Delete(path, found);
                return;
            }
            if (found != null && operation.HasContents) volume.MakeWritable(path, found);
            using (Entry entry = found == null ? volume.Create(path, after.IsFolder, null)
                : volume.OpenExisting(path, operation.HasContents ? Purpose.Write : Purpose.Adjust))
            {
                if (operation.HasContents) WriteContents(entry);
                bool keepsSecurity = before != null && Descriptor.Same(before.Security, after.Security);
                if (!keepsSecurity) entry.WriteSecurity(after.Security);
            }
            Finish(path, after);
        }

        public void Dispose()
        {
            spool.Dispose();
        }

        void SetPermissions(string path, byte[] before, byte[] after)
        {
            FileState found;
            using (Entry entry = volume.OpenExisting(path, Purpose.Adjust))
            {
                found = entry.Describe();
                found.RefuseLinks();
                entry.ExpectSecurity(before);
                entry.WriteSecurity(after);
            }
            Finish(path, found);
        }

        FileState Expect(string path, FileState before)
        {
            using (Entry entry = volume.OpenExisting(path, Purpose.Read))
            {
                FileState found = entry.Describe();
                found.RefuseLinks();
                Surprise.Unless(found.HasAttributesOf(before), "its attributes are not what the plan expects");
                Surprise.Unless(Holds(entry, found, before), "its contents are not what the plan expects");
                Surprise.Unless(entry.ReadStreams() == before.Streams, "its streams are not what the plan expects");
                entry.ExpectSecurity(before.Security);
                return found;
            }
        }

        // A file that was never hashed is known by its size and time. A folder's time moves.
        static bool Holds(Entry entry, FileState found, FileState expected)
        {
            if (found.IsFolder) return true;
            if (found.Size != expected.Size) return false;
            if (expected.Sha256 == "") return found.Modified == expected.Modified;
            return Text.Hex(Digest.Of(entry, 0).Sha256) == expected.Sha256;
        }

        // Blocks, up to an empty one.
        void Receive(FileState expected)
        {
            spool.SetLength(0);
            var digest = new Digest();
            for (byte[] bytes; (bytes = wire.ReadBytes()).Length > 0; )
            {
                spool.Write(bytes, 0, bytes.Length);
                digest.Add(bytes, bytes.Length);
            }
            Surprise.Unless(
                digest.Size == expected.Size && Text.Hex(digest.Finish().Sha256) == expected.Sha256,
                "the contents that arrived do not have the planned size and SHA-256");
        }

        void WriteContents(Entry entry)
        {
            entry.SetSize(spool.Length);
            spool.Position = 0;
            for (int length; (length = spool.Read(block, 0, block.Length)) > 0; )
            {
                entry.Write(spool.Position - length, block, length);
            }
        }

        // On a handle of its own, because closing one that wrote sets the archive bit and the time.
        void Finish(string path, FileState planned)
        {
            using (Entry entry = volume.OpenExisting(path, Purpose.Adjust))
            {
                entry.SetAttributes(planned.Attributes, planned.Modified);
            }
            using (Entry entry = volume.OpenExisting(path, Purpose.Read))
            {
                FileState found = entry.Describe();
                Surprise.Unless(
                    found.HasAttributesOf(planned) && (planned.Modified == 0 || found.Modified == planned.Modified),
                    "its attributes or time did not read back as set");
                Surprise.Unless(Holds(entry, found, planned), "its contents did not read back as written");
            }
        }
    }
}
